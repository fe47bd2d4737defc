#include "views/view.hpp"

namespace kprof::views {

std::string Words::quoted() const {
    std::string line;
    for (const std::string& word : list.value_or(std::vector<std::string>())) {
        const bool is_plain = !word.empty() && word.find_first_of(" \t\n'\"\\$&|;<>()*?`[]{}!#~") == std::string::npos;
        line.append(line.empty() ? "" : " ").append(is_plain ? "" : "'");
        for (const char c : word) line += c == '\'' ? std::string("'\\''") : std::string(1, c);
        line.append(is_plain ? "" : "'");
    }
    return line;
}

void warn_if_without_callers(View& view, const analysis::Selection& selection) {
    if (selection.samples.empty() || selection.has_stacks()) return;
    view.warnings.add("the samples have no callers",
                      selection.calls.empty() ? "" : "--view arcs and --view gprof show the counted calls");
}

}  // namespace kprof::views
