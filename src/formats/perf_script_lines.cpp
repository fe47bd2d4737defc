#include "formats/perf_script_lines.hpp"

#include <cmath>
#include <span>
#include <vector>

#include "base/text.hpp"

namespace kprof::formats::perf_script {
namespace {

constexpr auto npos = std::string_view::npos;
/// With the space before it, as perf pads them.
constexpr size_t address_width = 17;
constexpr size_t period_width = 11;
constexpr size_t task_width = 6;

struct Word {
    std::string_view text;
    /// With the spaces before it.
    size_t width = 0;
};

bool consists_of(std::string_view text, std::string_view letters) {
    return !text.empty() && text.find_first_not_of(letters) == npos;
}
bool is_decimal(std::string_view text) { return consists_of(text, "0123456789"); }
bool is_address(std::string_view text) { return text.size() <= 16 && consists_of(text, "0123456789abcdef"); }
bool is_time(std::string_view text) {
    const size_t point = text.find('.');
    return point != npos && text.ends_with(':') && is_decimal(text.substr(0, point)) &&
           is_decimal(text.substr(point + 1, text.size() - point - 2));
}
bool is_cpu(std::string_view text) {
    return text.starts_with('[') && text.ends_with(']') && consists_of(text.substr(1, text.size() - 2), "-0123456789");
}
bool is_task(std::string_view text) {
    return consists_of(text, "-/0123456789") && is_decimal(text.substr(text.size() - 1));
}
bool is_event(std::string_view text) { return text.size() > 1 && text.ends_with(':') && !is_time(text); }

std::vector<Word> words_of(std::string_view line) {
    std::vector<Word> words;
    for (size_t end = 0, start = 0; (start = line.find_first_not_of(" \t", end)) != npos;) {
        const size_t before = std::exchange(end, std::min(line.find_first_of(" \t", start), line.size()));
        words.push_back({line.substr(start, end - start), end - before});
    }
    return words;
}

std::string_view text_of(std::span<const Word> words) {
    return words.empty() ? std::string_view() : std::string_view(words.front().text.begin(), words.back().text.end());
}

i32 id_of(std::string_view text) { return static_cast<i32>(parse_unsigned(text).value_or(~u64{0})); }

/// `words` are those before the time, the period and the event.
void read_task(std::span<const Word> words, SampleLine& sample) {
    const auto take_if = [&words](const auto& test) {
        const std::string_view last = !words.empty() && test(words.back().text) ? words.back().text : "";
        words = words.first(words.size() - (last.empty() ? 0 : 1));
        return last;
    };
    // The fields tod, which is a date and a time, and misc.
    if (words.size() > 2 &&
        !take_if([](auto text) { return contains(text, ":") && consists_of(text, "0123456789:."); }).empty())
        take_if([](auto text) { return consists_of(text, "0123456789-"); });
    if (words.size() > 1 && (is_task(words[words.size() - 2].text) || is_cpu(words[words.size() - 2].text)))
        take_if([](auto text) { return consists_of(text, "KUHGgMESp"); });
    if (const std::string_view cpu = take_if(is_cpu); !cpu.empty())
        sample.cpu = static_cast<u32>(id_of(cpu.substr(1, cpu.size() - 2)));
    // With no other field to go by, only its padding tells an id from the end of a name such as "worker 1".
    const bool ends_in_name = !sample.time && !sample.cpu && words.size() > 1 && words.back().width < task_width &&
                              is_decimal(words.back().text);
    if (const std::string_view task = ends_in_name ? "" : take_if(is_task); !task.empty()) {
        if (contains(task, "/")) sample.pid = id_of(task.substr(0, task.find('/')));
        sample.tid = id_of(task.substr(task.find('/') + 1));
    }
    sample.comm = text_of(words);
}

/// Takes the sampled frame off the end of the words. A data address may come before it.
std::optional<FrameLine> take_frame(std::span<const Word>& words, bool is_all_frame) {
    auto start = std::find_if(words.rbegin(), words.rend(),
                              [](const Word& word) { return word.width >= address_width && is_address(word.text); });
    // Text that was pasted may have lost its padding.
    if (start == words.rend() && is_all_frame && words.size() > 1 && words.back().text.ends_with(')')) --start;
    if (start == words.rend()) return std::nullopt;
    const auto count = static_cast<size_t>(start - words.rbegin()) + 1;
    const auto frame = parse_frame(text_of(words.last(count)));
    if (frame) words = words.first(words.size() - count);
    return frame;
}

/// Fields such as insn, iregs and phys_addr follow the frame.
std::string_view without_later_fields(std::string_view line) {
    for (const std::string_view field : {" insn: ", " ilen: ", " ABI:", "\t IPC: "})
        line = line.substr(0, line.find(field));
    if (trim(line).ends_with(')')) return line;
    const size_t image = std::min(line.find(" (/"), line.find(" (["));
    const size_t end = line.find(") ", image);
    return end == npos ? line : line.substr(0, end + 1);
}

}  // namespace

std::optional<FrameLine> parse_frame(std::string_view line) {
    const std::string_view address = next_word(line);
    if (!is_address(address)) return std::nullopt;
    FrameLine frame{parse_unsigned(address, 16).value_or(0), trim(line)};
    std::string_view& symbol = frame.symbol;
    size_t opening = symbol.size();
    for (int depth = 0; symbol.ends_with(')') && opening > 0 && (depth > 0 || opening == symbol.size());) {
        const char c = symbol[--opening];
        depth += c == ')' ? 1 : c == '(' ? -1 : 0;
    }
    if (opening < symbol.size() && symbol[opening] == '(' && (opening == 0 || symbol[opening - 1] == ' ')) {
        const std::string_view image = symbol.substr(opening + 1, symbol.size() - opening - 2);
        if (image.starts_with('/') || image.starts_with('[') || image.find_first_of(" ,") == npos) {
            frame.image = image;
            symbol = trim(symbol.substr(0, opening));
        }
    }
    for (std::string_view* text : {&frame.symbol, &frame.image}) {
        if (const size_t offset = text->rfind("+0x"); offset != npos && is_address(text->substr(offset + 3)))
            *text = text->substr(0, offset);
    }
    return frame;
}

std::optional<SampleLine> parse_sample(std::string_view line) {
    const std::vector<Word> all = words_of(without_later_fields(line));
    const auto time = std::find_if(all.begin(), all.end(), [](const Word& word) { return is_time(word.text); });
    SampleLine sample;
    std::span<const Word> before(all.begin(), time);
    std::span<const Word> after;
    if (time != all.end()) {
        sample.time = static_cast<u64>(
            std::llround(std::min(parse_real(time->text.substr(0, time->text.size() - 1)).value_or(0), 1e11) * 1e6));
        after = {time + 1, all.end()};
        const bool has_period = !after.empty() && is_decimal(after[0].text) &&
                                (after[0].width < address_width || (after.size() > 1 && is_event(after[1].text)));
        if (has_period) sample.period = parse_unsigned(after[0].text);
        after = after.subspan(has_period ? 1 : 0);
        if (!after.empty() && is_event(after[0].text)) {
            sample.event = after[0].text;
            after = after.subspan(1);
        }
        sample.frame = take_frame(after, true);
    } else {
        sample.frame = take_frame(before, false);
        // A command's name may have a colon too, as "tmux: server" does.
        const auto from =
            std::find_if(before.begin(), before.end(), [](const Word& word) { return is_task(word.text); });
        const auto event = std::find_if(from != before.end() ? from : before.begin(), before.end(),
                                        [](const Word& word) { return is_event(word.text); });
        if (event != before.end()) {
            sample.event = event->text;
            after = {event + 1, before.end()};
            before = {before.begin(), event};
        }
        const bool follows_task = before.size() > 2 && (contains(before[before.size() - 2].text, "/") ||
                                                        is_cpu(before[before.size() - 2].text));
        if (!before.empty() && is_decimal(before.back().text) &&
            (before.back().width >= period_width - (before.size() == 1 ? 1 : 0) || follows_task)) {
            sample.period = parse_unsigned(before.back().text);
            before = before.first(before.size() - 1);
        }
    }
    sample.event.remove_suffix(sample.event.empty() ? 0 : 1);
    sample.rest = text_of(after);
    read_task(before, sample);
    const bool has_field =
        sample.tid || sample.cpu || sample.time || sample.period || !sample.event.empty() || sample.frame;
    return has_field ? std::optional(sample) : std::nullopt;
}

}  // namespace kprof::formats::perf_script
