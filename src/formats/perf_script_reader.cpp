#include <unordered_map>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "formats/perf_script_lines.hpp"
#include "formats/readers.hpp"
#include "kernel/modules.hpp"
#include "profile/interner.hpp"

namespace kprof::formats {
namespace {

using perf_script::FrameLine;
using perf_script::SampleLine;

/// A thread's name may start like one.
bool is_comment(std::string_view line) {
    if (!line.starts_with('#')) return false;
    const auto sample = line.starts_with("# ") ? std::nullopt : perf_script::parse_sample(line);
    return !sample || !sample->is_certain();
}

/// perf pads the address to 16 columns.
bool is_padded_frame(std::string_view line) {
    return line.starts_with('\t') && line.find(' ', line.find_first_not_of("\t ")) >= 17 && line.size() >= 17 &&
           line[16] != ' ' && perf_script::parse_frame(line);
}

Image image_for(const FrameLine& frame) {
    const bool is_in_kernel = frame.address >> 48 == 0xffff;
    std::string_view path = frame.image == "inlined" ? "" : frame.image;
    if (path.ends_with(" (deleted)")) path.remove_suffix(10);
    const std::string name(limits::checked_name(base_name(path)));
    if (name.starts_with("[kernel.kallsyms]") || name.starts_with("vmlinux"))
        return {.name = std::string(kernel_image_name), .space = Space::kernel};
    if (path.empty() || path == unknown_name)
        return is_in_kernel ? Image{.name = "[kernel]", .space = Space::kernel} : Image();
    if (name == "[vdso]") return {.name = name, .kind = ImageKind::vdso};
    if (name.ends_with(".ko") || contains(name, ".ko.") ||
        (is_in_kernel && name.starts_with('[') && name != "[vsyscall]"))
        return {.name = kernel::module_image_name(name), .space = Space::module};
    if ((name.starts_with("perf-") && name.ends_with(".map")) || name.starts_with("jitted-") ||
        name.starts_with("[JIT]"))
        return {.name = "[JIT]", .kind = ImageKind::anonymous};
    // Nothing tells which build it was, so no file is ever taken for it.
    return {.name = name, .path = std::string(path), .space = is_in_kernel ? Space::kernel : Space::user};
}

Event event_for(std::string_view name, bool has_period) {
    Event event{std::string(name.empty() ? "samples" : limits::checked_name(name)), "count"};
    const std::string_view plain = name.substr(0, name.find_first_of(":/"));
    const bool is_wait = plain == "off-cpu" || plain == "offcpu-time" || plain == runnable_event;
    if (has_period && (is_wait || plain == wall_event)) event.kind = is_wait ? EventKind::waiting : EventKind::elapsed;
    if (has_period && (plain == "cpu-clock" || plain == "task-clock" || event.has_waits())) event.unit = "nanoseconds";
    if (has_period && contains(name, "cycles") && !contains(name, "stall")) event.unit = "cycles";
    const std::string_view modes = name.substr(std::min(name.find_last_of(":/"), name.size()));
    if (modes.find_first_not_of(":/ukhpPHGSDIWeb") == std::string_view::npos &&
        contains(modes, "u") != contains(modes, "k"))
        (contains(modes, "u") ? event.kernel : event.user) = false;
    return event;
}

class ScriptReader {
public:
    explicit ScriptReader(const Source& source) : source_(source), tally_(profile_, source.options.detail) {}

    Profile read() {
        std::string storage;
        const std::string_view text = decode_text(source_.bytes, storage);
        for (std::string_view rest = text; !rest.empty();) {
            const std::string_view line = next_line(rest);
            ++number_;
            // What is left of a name, or of a stack, would pass for the whole.
            if (rest.empty() && !text.ends_with('\n') && is_cut(line)) {
                leave_out_last();
            } else {
                read_line(line);
            }
            if (number_ % 65536 == 0) source_.advanced(std::min(source_.bytes.size(), text.size() - rest.size()));
        }
        end_sample();
        return finish();
    }

private:
    struct Place {
        FrameLine line;
        Frame frame;
    };

    [[nodiscard]] bool is_cut(std::string_view line) const {
        if (trim(line).empty() || is_source_line(line) || ends_stack(line)) return false;
        if (has_images_) return !trim(line).ends_with(')');
        // Then only an earlier sample can tell that a name is whole.
        const auto frame = line.starts_with('\t') ? perf_script::parse_frame(line)
                                                  : perf_script::parse_sample(line).value_or(SampleLine()).frame;
        const auto is_known = [&frame](const Function& function) { return function.name == frame->symbol; };
        return frame && samples_ != 0 && std::none_of(profile_.functions.begin(), profile_.functions.end(), is_known);
    }

    void leave_out_last() {
        if (is_open_ && (places_.empty() || !open_.frame)) is_open_ = false;
        profile_.complete = false;
        profile_.warnings.add(fmt::format("{} is cut short, so its last sample is left out", source_.name));
    }

    [[nodiscard]] bool is_source_line(std::string_view line) const {
        return !places_.empty() && line.starts_with("  ") && line.size() > 2 && line[2] != ' ' &&
               (line.find(':') != std::string_view::npos || line.ends_with(']'));
    }

    /// Fields such as insn and uregs take the line after a stack, which is otherwise empty.
    [[nodiscard]] bool ends_stack(std::string_view line) const {
        return is_open_ && !open_.frame && !places_.empty() &&
               ((line.starts_with(' ') && line.size() > 1 && line[1] != ' ' && !perf_script::parse_frame(line)) ||
                line.starts_with("\t IPC:"));
    }

    void read_line(std::string_view line) {
        if (trim(line).empty()) return end_sample();
        if (is_comment(line)) return read_fact(line);
        if (ends_stack(line)) return end_sample();
        const bool is_indented = line.starts_with('\t');
        const auto sample = is_indented ? std::nullopt : perf_script::parse_sample(line);
        if (sample && sample->is_certain()) return begin_sample(*sample);
        // What came before a stack was no frame, but the field addr.
        if (is_indented && is_open_ && std::exchange(open_.frame, std::nullopt)) places_.clear();
        const bool awaits_frames = is_open_ && !open_.frame;
        if (const auto frame = is_indented || (awaits_frames && line.starts_with(' ')) ? perf_script::parse_frame(line)
                                                                                       : std::nullopt) {
            if (!awaits_frames) begin_sample({});
            return add_place(*frame);
        }
        if (is_source_line(line) && !(sample && sample->frame)) return read_source_line(trim(line));
        if (sample && !has_certain_samples_) return begin_sample(*sample);
        // With only the field comm, a name is all that stands above a stack.
        if (!has_certain_samples_ && !is_open_ && !line.starts_with(' ') && line.ends_with(' '))
            return begin_sample({.comm = trim(line)});
        constexpr size_t most_listed = 20;
        if (++bad_count_ <= most_listed) bad_.push_back(std::to_string(number_));
    }

    void read_fact(std::string_view line) {
        const size_t colon = line.find(" : ");
        if (colon == std::string_view::npos) return;
        for (const auto& [theirs, key] : {std::pair("hostname", "host"),
                                          {"os release", "kernel_release"},
                                          {"arch", "architecture"},
                                          {"cpudesc", "processor"},
                                          {"nrcpus online", "cpus"},
                                          {"cmdline", "command"}}) {
            if (trim(line.substr(1, colon - 1)) == theirs)
                profile_.origins.front().facts[key] = limits::checked_name(trim(line.substr(colon + 3)));
        }
    }

    void begin_sample(const SampleLine& sample) {
        end_sample();
        has_certain_samples_ = has_certain_samples_ || sample.is_certain();
        // The options --show-…-events print the kernel's other records among the samples.
        if (sample.event.starts_with("PERF_RECORD_") || sample.rest.starts_with("PERF_RECORD_")) {
            if (const auto words = split(sample.rest, ' '); words.size() == 3 && words[0] == "PERF_RECORD_LOST")
                profile_.losses.in_kernel += parse_unsigned(words[2]).value_or(0);
            return;
        }
        open_ = sample;
        is_open_ = true;
        if (sample.frame) add_place(*sample.frame);
    }

    void add_place(const FrameLine& line) {
        if (places_.size() == limits::stack_depth)
            fail("the stack at line {} is deeper than the limit of {} frames", number_, limits::stack_depth);
        has_images_ = has_images_ || !line.image.empty();
        places_.push_back({line});
    }

    /// "FILE:LINE", which for inlined code has the mark that its frame then lacks.
    void read_source_line(std::string_view text) {
        Place& place = places_.back();
        if (text.ends_with(" (inlined)")) {
            text.remove_suffix(10);
            place.line.image = "inlined";
        }
        const size_t colon = text.rfind(':');
        const auto line = colon == std::string_view::npos ? std::nullopt : parse_unsigned(text.substr(colon + 1));
        if (!line || *line == 0) return;
        place.frame.file = interner_.source_file(std::string(limits::checked_name(text.substr(0, colon))));
        place.frame.line = static_cast<u32>(*line);
    }

    FunctionId function_for(const FrameLine& line) {
        if (line.symbol == "[cut]") return cut_function;
        const auto [entry, is_new] = images_[line.address >> 48 == 0xffff ? 1 : 0].try_emplace(line.image);
        if (is_new) entry->second = interner_.image(image_for(line));
        return interner_.function(entry->second, line.symbol == unknown_name ? "" : limits::checked_name(line.symbol));
    }

    /// Inlined code comes before the function that it is in, at the same address.
    StackId stack_of_places() {
        StackId stack = empty_stack;
        const Place* host = nullptr;
        for (auto place = places_.rbegin(); place != places_.rend(); ++place) {
            place->frame.inlined =
                place->line.image == "inlined" && host != nullptr && host->line.address == place->line.address;
            if (place->frame.inlined && !source_.options.inline_frames) continue;
            if (place->frame.inlined) {
                place->line.image = host->line.image;
            } else {
                host = &*place;
            }
            place->frame.function = function_for(place->line);
            stack = interner_.stack(stack, interner_.frame(place->frame));
        }
        without_image_ += host != nullptr && host->line.image == "inlined" ? 1U : 0U;
        return stack;
    }

    EventId event_of(const SampleLine& sample) {
        const auto [entry, is_new] = events_.try_emplace(sample.event, static_cast<EventId>(profile_.events.size()));
        if (!is_new) return entry->second;
        if (profile_.events.size() == limits::events) fail("it has more than the limit of {} events", limits::events);
        profile_.events.push_back(event_for(sample.event, sample.period.has_value()));
        // A clock's period is fixed, and so is a tracepoint's.
        const bool is_tracepoint = !sample.rest.empty();
        if (!sample.period && !contains(sample.event, "-clock") && !is_tracepoint)
            profile_.warnings.add(
                fmt::format("{} has no periods, so each sample counts as one, although perf may have varied them",
                            source_.name),
                "print them with `perf script -F +period`");
        return entry->second;
    }

    void end_sample() {
        if (std::exchange(is_open_, false)) {
            const std::string comm(limits::checked_name(open_.comm));
            const u64 time = open_.time.value_or(0);
            if (samples_++ == 0) first_time_ = time;
            steps_back_ += time < std::exchange(last_time_, time) ? 1U : 0U;
            // The axis starts at the first sample, and a CPU's buffer may be a little behind.
            has_earlier_times_ = has_earlier_times_ || time + 10'000 < first_time_;
            timed_ += open_.time ? 1U : 0U;
            tally_.add({.event = event_of(open_),
                        .thread = interner_.thread({open_.pid, open_.tid.value_or(-1), comm, comm}),
                        .cpu = open_.cpu.value_or(no_cpu),
                        .stack = stack_of_places(),
                        .time = time - std::min(time, first_time_),
                        .weight = static_cast<double>(open_.period.value_or(1))});
        }
        places_.clear();
    }

    Profile finish() {
        if (samples_ == 0) fail("it is the text of `perf script`, but has no sample");
        const bool is_in_order = steps_back_ <= samples_ / 10 && !(has_earlier_times_ && timed_ == samples_);
        profile_.has_times = timed_ == samples_ && is_in_order;
        if (!is_in_order)
            profile_.warnings.add(fmt::format(
                "the times in {} are out of order, as with --deltatime or joined files, so they are left out",
                source_.name));
        if (without_image_ != 0)
            profile_.warnings.add(
                fmt::format("in {} of {}, perf printed \"(inlined)\" in place of the image, which is thus unknown",
                            count_of(static_cast<double>(without_image_), "sample"), source_.name),
                "print them with `perf script --no-inline`");
        if (bad_count_ != 0) {
            profile_.complete = false;
            profile_.warnings.add(
                fmt::format("{}: left out line{} {}{}, which {} neither a sample nor a frame", source_.name,
                            bad_count_ > 1 ? "s" : "", join(bad_, ", "),
                            bad_count_ > bad_.size() ? fmt::format(" and {} more", bad_count_ - bad_.size()) : "",
                            bad_count_ > 1 ? "are" : "is"));
        }
        return std::move(profile_);
    }

    const Source& source_;
    Profile profile_ = blank_profile("perf script");
    Interner interner_{profile_};
    Tally tally_;
    /// In user space, and in the kernel.
    std::array<std::unordered_map<std::string_view, ImageId>, 2> images_;
    std::unordered_map<std::string_view, EventId> events_;
    SampleLine open_;
    bool is_open_ = false;
    /// Innermost first.
    std::vector<Place> places_;
    bool has_certain_samples_ = false;
    bool has_images_ = false;
    bool has_earlier_times_ = false;
    u64 first_time_ = 0, last_time_ = 0;
    size_t number_ = 0, samples_ = 0, timed_ = 0, steps_back_ = 0, bad_count_ = 0, without_image_ = 0;
    std::vector<std::string> bad_;
};

}  // namespace

bool is_perf_script(Bytes bytes) {
    std::string storage;
    // Enough for the header of a large machine, and a whole number of UTF-16 units.
    std::string_view text = bytes.substr(0, size_t{1} << 20);
    if (has_utf16_mark(bytes)) text = decode_text(bytes, storage);
    for (int looked_at = 0; !text.empty() && looked_at < 8;) {
        const std::string_view line = next_line(text);
        if (trim(line).empty() || is_comment(line)) continue;
        ++looked_at;
        if (is_padded_frame(line)) return true;
        const auto sample = line.size() < 65536 ? perf_script::parse_sample(line) : std::nullopt;
        if (!sample) continue;
        // A folded stack ends in its count, and ftrace joins a task's name and id with a dash.
        const bool is_whole_frame = sample->frame && !parse_real(trim(line).substr(trim(line).rfind(' ') + 1));
        const bool has_fields =
            sample->time && sample->tid && (!sample->event.empty() || sample->rest.starts_with("PERF_RECORD_"));
        if (has_fields || is_whole_frame || (sample->frame && (sample->tid || sample->time))) return true;
    }
    return false;
}

Profile read_perf_script(const Source& source) { return ScriptReader(source).read(); }

}  // namespace kprof::formats
