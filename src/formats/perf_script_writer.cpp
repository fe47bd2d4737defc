#include <fmt/compile.h>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "formats/time_order.hpp"
#include "formats/writers.hpp"

namespace kprof::formats {
namespace {

/// Readers take it to be one word, and know the kernel by perf's name for it.
std::string image_field(const Image& image) {
    if (image.space == Space::kernel && image.name == kernel_image_name) return "[kernel.kallsyms]";
    const bool has_plain_path = image.path.starts_with('/') && base_name(image.path) == image.file_name() &&
                                image.path.find_first_of(" ()") == std::string::npos;
    std::string field = printable(has_plain_path ? image.path : image.name);
    std::replace_if(
        field.begin(), field.end(), [](char c) { return c == ' ' || c == '(' || c == ')'; }, '_');
    return field;
}

std::string thread_fields(const Thread& thread) {
    std::string comm(trim(printable(thread.comm)));
    // Such a line would pass for a comment, or lack its first field.
    if (comm.empty() || comm.starts_with('#')) comm.insert(0, ":");
    const i32 tid = std::max(thread.tid, 0);
    return thread.pid >= 0 ? fmt::format("{} {:7}/{:<7}", comm, thread.pid, tid) : fmt::format("{} {:7}", comm, tid);
}

class ScriptWriter {
public:
    ScriptWriter(OutputStream& out, const analysis::Selection& selection)
        : out_(out), names_(selection.names), profile_(selection.profile()), event_(printable(selection.event().name)) {
        for (const Image& image : profile_.images) images_.push_back(image_field(image));
        for (const Thread& thread : profile_.threads) threads_.push_back(thread_fields(thread));
        symbols_.resize(profile_.functions.size());
        std::replace(event_.begin(), event_.end(), ' ', '_');
    }

    void write(const Sample& sample) {
        text_ = threads_[sample.thread];
        const auto end = std::back_inserter(text_);
        if (sample.cpu != no_cpu) fmt::format_to(end, FMT_COMPILE(" [{:03}]"), sample.cpu);
        fmt::format_to(end, FMT_COMPILE(" {:5}.{:06}: {:>10} {}: \n"), sample.time / 1'000'000, sample.time % 1'000'000,
                       format_number(std::round(sample.weight)), event_);
        StackId stack = sample.stack;
        do {
            add_frame(stack);
        } while ((stack = profile_.stacks[stack].caller) != empty_stack);
        out_ << text_ << "\n";
    }

private:
    void add_frame(StackId stack) {
        const Frame& frame = profile_.frames[profile_.leaf(stack)];
        const Function& function = profile_.functions[frame.function];
        std::string& symbol = symbols_[frame.function];
        if (symbol.empty()) symbol = function.name.empty() ? unknown_name : printable(names_.full(frame.function));
        const auto end = std::back_inserter(text_);
        const bool has_address = frame.address != no_address && !profile_.is_python(profile_.leaf(stack));
        fmt::format_to(end, FMT_COMPILE("\t{:16x} {}"), has_address ? frame.address : 0, symbol);
        if (has_address && !function.name.empty() && function.start <= frame.address)
            fmt::format_to(end, FMT_COMPILE("+{:#x}"), frame.address - function.start);
        text_.append(" (").append(frame.inlined ? std::string_view("inlined") : images_[function.image]).append(")\n");
    }

    OutputStream& out_;
    const analysis::FunctionNames& names_;
    const Profile& profile_;
    std::string event_;
    std::vector<std::string> images_;
    std::vector<std::string> threads_;
    std::vector<std::string> symbols_;
    std::string text_;
};

}  // namespace

void write_perf_script(OutputStream& out, const analysis::Selection& selection, Diagnostics& warnings) {
    const std::vector<const Sample*> samples = in_time_order(selection, "perf script text");
    ScriptWriter writer(out, selection);
    for (const Sample* sample : samples) writer.write(*sample);
    if (selection.event().is_measured())
        warnings.add(
            fmt::format("the length of each sample of {} is its period, which most viewers of this text ignore",
                        selection.event().name),
            "--format speedscope and --format firefox keep it");
}

}  // namespace kprof::formats
