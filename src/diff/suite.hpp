#pragma once

#include <algorithm>

#include "diff/comparison.hpp"

namespace kprof::diff {

struct Revision {
    /// As the user gave it; empty if it was found.
    std::string name;
    std::string commit;
    std::string subject;
    /// It is the working tree, and that differs from the commit.
    bool has_uncommitted_changes = false;

    [[nodiscard]] std::string describe() const {
        const std::string short_id = commit.substr(0, 10);
        if (has_uncommitted_changes) return short_id + " with uncommitted changes";
        return commit.starts_with(name) ? short_id : short_id + " (" + name + ")";
    }
};

/// The search for the commit that a regression came with.
struct Bisection {
    std::optional<Revision> first_bad;
    /// Why there is none, or what casts doubt on it.
    std::string remark;
};

/// Every benchmark of two revisions, with one verdict.
struct Suite {
    struct Benchmark {
        std::string name;
        /// Of its traces and its page, among the results.
        std::string folder;
        Comparison comparison;
        Diagnostics warnings;
        bool strict = false;

        [[nodiscard]] bool fails() const { return comparison.fails(strict); }
    };

    Sides<Revision> revisions;
    std::vector<Benchmark> benchmarks;
    std::optional<Bisection> bisection;

    /// The first with the worst verdict.
    [[nodiscard]] const Benchmark& worst() const {
        return *std::min_element(benchmarks.begin(), benchmarks.end(), [](const Benchmark& a, const Benchmark& b) {
            return a.comparison.verdict < b.comparison.verdict;
        });
    }
    [[nodiscard]] Verdict verdict() const { return worst().comparison.verdict; }
    [[nodiscard]] bool fails() const {
        return std::any_of(benchmarks.begin(), benchmarks.end(), std::mem_fn(&Benchmark::fails));
    }
};

}  // namespace kprof::diff
