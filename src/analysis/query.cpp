#include "analysis/query.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "analysis/time_axis.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace kprof::analysis {

Detail Query::detail_to_read() const {
    Detail detail = samples;
    detail.window = window;
    detail.weight = weight;
    detail.times |= interval.has_value();
    detail.cpus |= !filter.cpus.empty();
    detail.thread_ids |= !filter.pids.empty() || !filter.tids.empty();
    detail.threads |= !filter.comms.empty() || !filter.pids.empty() || !filter.tids.empty() ||
                      has_commands(filter.exclude) || has_commands(filter.hide) ||
                      std::any_of(filter.focus.begin(), filter.focus.end(), has_commands);
    return detail;
}

std::vector<std::string> spell_sample_options(const Filter& filter) {
    std::vector<std::string> words;
    for (const auto& [option, patterns] :
         {std::pair("-c", &filter.comms), {"-d", &filter.images}, {"-S", &filter.symbols}}) {
        for (const Pattern& pattern : *patterns) words.insert(words.end(), {option, pattern.glob});
    }
    for (const auto& [option, numbers] :
         {std::pair("--pid", &filter.pids), {"--tid", &filter.tids}, {"--cpu", &filter.cpus}}) {
        if (!numbers->empty()) words.insert(words.end(), {option, fmt::format("{}", fmt::join(*numbers, ","))});
    }
    for (const Context context : filter.contexts)
        words.insert(words.end(), {"--context", std::string(name_of(context))});
    return words;
}

Window parse_window(std::string_view text) {
    const size_t comma = text.find(',');
    if (comma == std::string::npos) fail("'{}' is not FROM,TO in seconds; either may be left out", text);
    const auto bound = [](std::string_view word, u64 otherwise) {
        return word.empty() ? otherwise : static_cast<u64>(std::llround(seconds(word) * 1e6));
    };
    const Window window{bound(text.substr(0, comma), 0), bound(text.substr(comma + 1), Window().until)};
    if (window.from >= window.until) fail("FROM must come before TO");
    return window;
}

std::string spell(const Window& window) {
    return format_number(in_seconds(window.from)) + ',' +
           (window.until == Window().until ? "" : format_number(in_seconds(window.until)));
}

}  // namespace kprof::analysis
