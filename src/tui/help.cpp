#include "tui/help.hpp"

#include <fmt/format.h>

namespace kprof::tui {

std::vector<Phrase> help_page(bool is_live) {
    using Entry = std::pair<const char*, const char*>;
    std::vector<Entry> left{{"", "Moving"},
                            {"↑↓←→ hjkl", "move, open and close"},
                            {"PgUp PgDn g G", "by a page; to the ends"},
                            {"Enter", "open, or zoom in"},
                            {"Backspace", "go back a step"},
                            {"0", "go back to the start"},
                            {"Tab 1-5", "change the view"},
                            {"/ n N", "search; next; previous"},
                            {"s", "sort by self or total"},
                            {"a", "annotate the function"},
                            {"o i", "its own row; full name"},
                            {"", "Keeping"},
                            {"c", "the command for this"},
                            {"S", "save this as a trace"},
                            {"w", "warnings and facts"},
                            {"? q", "these keys; quit"}};
    std::vector<Entry> right{{"", "Narrowing"},
                             {"f", "focus: only stacks with it"},
                             {"x", "exclude the stacks with it"},
                             {"H", "hide it; callers get its cost"},
                             {"d", "zoom to its image"},
                             {"K", "zoom to the kernel"},
                             {"t p", "zoom to a thread; its process"},
                             {"r", "choose a range of time"},
                             {"e", "the next event"},
                             {"P", "only Python's frames"},
                             {"", "In the code"},
                             {"n N s", "next hot line; back; form"}};
    if (is_live)
        right.insert(right.end(),
                     {{"", "Live"}, {"Space", "freeze, and go on"}, {"z O", "zero; the command's output"}});
    right.resize(left.size(), {"", ""});

    const auto describe = [](const Entry& entry, size_t key_width) {
        return *entry.first == 0 ? std::string(entry.second)
                                 : fmt::format("  {:<{}}{}", entry.first, key_width, entry.second);
    };
    std::vector<Phrase> lines;
    lines.reserve(left.size());
    for (size_t row = 0; row < left.size(); ++row)
        lines.push_back({fmt::format("{:<41}{}", describe(left[row], 15), describe(right[row], 7))});
    return lines;
}

}  // namespace kprof::tui
