#pragma once

#include <string>
#include <vector>

#include "diff/comparison.hpp"
#include "render/style.hpp"

namespace kprof::render {

std::string diff_text(const diff::Comparison& comparison, const Style& style);
std::string diff_json(const diff::Comparison& comparison, const Diagnostics& warnings);
std::string diff_markdown(const diff::Comparison& comparison, const std::vector<std::string>& warnings);
/// `strict` makes an inconclusive result a failure.
std::string diff_junit(const diff::Comparison& comparison, const std::vector<std::string>& warnings, bool strict);

/// The wording that the formats share. Its strings hold names as they are, not yet escaped.
struct DiffSummary {
    struct Row {
        const diff::Comparison::Row* source = nullptr;
        std::string verdict, before, after, change, interval, image, symbol, path;
    };

    /// One sentence that starts with the verdict.
    std::string headline;
    std::vector<std::string> facts;
    /// Every row with a verdict, those that are new or gone, and the largest of the rest.
    std::vector<Row> rows;
    /// Also says how many rows are left out.
    std::vector<std::string> notes;
};

DiffSummary summarise(const diff::Comparison& comparison);

}  // namespace kprof::render
