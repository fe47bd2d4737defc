#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/diagnostics.hpp"
#include "base/text.hpp"

namespace kprof::probes {

struct TimedFunction {
    std::string name;
    bool is_in_kernel = false;
    /// Where it starts: in the running kernel, or as a link address.
    u64 address = 0;
};

/// What it means for a call of one function that a probe is hit.
struct Meaning {
    enum class Kind : u8 {
        enters,
        returns,
        /// It jumps to another function, which will return in its place.
        hands_over,
        /// That other function returns, which may have nothing to do with this one.
        returns_for_it,
    };

    Kind kind = Kind::enters;
    /// A position among the functions.
    u32 function = 0;
};

/// One probe.
struct Site {
    /// Empty for the kernel.
    std::string file;
    /// An offset in the file, or the address of a function of the kernel.
    u64 place = 0;
    /// In the kernel: it is hit once that function has returned.
    bool is_after_return = false;
    bool is_in_go = false;
    /// In the order in which they apply.
    std::vector<Meaning> meanings;

    [[nodiscard]] bool ends_calls() const {
        return std::any_of(meanings.begin(), meanings.end(), [](const Meaning& meaning) {
            return meaning.kind == Meaning::Kind::returns || meaning.kind == Meaning::Kind::returns_for_it;
        });
    }
};

/// What is to be timed, and how.
struct Sites {
    std::vector<TimedFunction> functions;
    std::vector<Site> sites;
    /// The functions that match but can't be timed, by the reason.
    std::map<std::string, std::vector<std::string>> left_out;
    /// The address of a kernel function that does next to nothing, on which to measure a probe's cost; or 0.
    u64 getppid = 0;

    void add_kernel_function(std::string_view name, u64 address) {
        const auto number = static_cast<u32>(functions.size());
        functions.push_back({std::string(name), true, address});
        // The kernel runs the newest probe of a function first, so the time starts after the return probe is set up.
        sites.push_back({.place = address, .meanings = {{Meaning::Kind::enters, number}}});
        sites.push_back({.place = address, .is_after_return = true, .meanings = {{Meaning::Kind::returns, number}}});
    }
    [[nodiscard]] Diagnostics warnings() const {
        Diagnostics said;
        for (const auto& [reason, names] : left_out) said.add(join(names, ", ") + " can't be timed: " + reason);
        return said;
    }
};

/// The raw part of the sample that a probe writes.
struct [[gnu::packed]] Hit {
    /// On the monotonic clock.
    u64 time = 0;
    /// The goroutine, which may change its thread and move its stack; else 0.
    u64 goroutine = 0;
    /// The stack pointer as it is at the function's entry; in a goroutine, from the top of its stack.
    u64 stack = 0;
    u32 site = 0;

    static Hit in(Bytes raw) {
        ByteReader fields(raw, std::endian::native);
        return {fields.read<u64>(), fields.read<u64>(), fields.read<u64>(), fields.read<u32>()};
    }
};

}  // namespace kprof::probes
