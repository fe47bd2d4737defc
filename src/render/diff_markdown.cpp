#include <fmt/core.h>

#include "render/diff.hpp"
#include "render/escape.hpp"

namespace kprof::render {

std::string diff_markdown(const diff::Comparison& comparison, const std::vector<std::string>& warnings) {
    DiffSummary summary = summarise(comparison);
    std::string text = fmt::format("### {}\n\n", escape_markdown(summary.headline));
    for (const std::string& fact : summary.facts) text += fmt::format("- {}\n", escape_markdown(fact));
    text += "\n| Function | Image | Old | New | Change | 95% interval | Verdict |\n|---|---|--:|--:|--:|--:|---|\n";
    std::string paths;
    for (const DiffSummary::Row& row : summary.rows) {
        text += fmt::format("| {} | {} | {} | {} | {} | {} | {} |\n", escape_markdown(row.symbol),
                            escape_markdown(row.image), escape_markdown(row.before), escape_markdown(row.after),
                            row.change, row.interval, row.verdict == "regression" ? "**regression**" : row.verdict);
        if (!row.path.empty()) paths += fmt::format("- Grew along {}\n", escape_markdown(row.path));
    }
    if (!paths.empty()) text += '\n' + paths;
    summary.notes.insert(summary.notes.end(), warnings.begin(), warnings.end());
    for (const std::string& note : summary.notes) text += fmt::format("\n> Note: {}.\n", escape_markdown(note));
    return text;
}

}  // namespace kprof::render
