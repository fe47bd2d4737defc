#include <fmt/compile.h>

#include "base/hash_map.hpp"
#include "base/text.hpp"
#include "formats/time_order.hpp"
#include "formats/writers.hpp"
#include "profile/stack_index.hpp"

// Gecko's format, version 24, in the wrapper of Firefox's developer tools. speedscope knows it only in that.
namespace kprof::formats {
namespace {

/// Its samples have no weights, so each stands for the same amount, and a heavier one is repeated.
struct Quantum {
    double weight = 1;
    double milliseconds = 1;
};

Quantum quantum_of(const analysis::Selection& selection) {
    const Event& event = selection.event();
    const double mean = selection.total.weight / std::max(selection.total.samples, 1.0);
    // A thousand idle threads would otherwise make a million samples a second.
    constexpr double most_samples = 2e6;
    const double weight = std::max(event.is_measured() ? 1e6 : mean,
                                   selection.total.weight / std::max(most_samples, selection.total.samples));
    if (weight <= 0) return {};
    return {weight, event.is_time()        ? weight / 1e6
                    : event.frequency != 0 ? 1000 / static_cast<double>(event.frequency)
                                           : 1};
}

class ThreadWriter {
public:
    ThreadWriter(OutputStream& out, const analysis::Selection& selection, Quantum quantum)
        : out_(out),
          selection_(selection),
          profile_(selection.profile()),
          quantum_(quantum),
          known_(profile_.stacks.size()) {}

    /// Returns when its last sample ends, in milliseconds.
    double write(const ThreadOrder::Part& part, const std::string& name) {
        const Thread& thread = *part.thread;
        const std::string& process = name == thread.comm ? thread.application : thread.comm;
        out_ << fmt::format(R"({{"name": {}, "processName": {}, "processType": "default", "pid": {}, "tid": {}, )",
                            json_string(name), json_string(process), thread.pid_or_tid(), thread.tid)
             << R"("registerTime": 0, "unregisterTime": null, "markers": {"schema": {"name": 0, "startTime": 1, )"
             << R"("endTime": 2, "phase": 3, "category": 4, "data": 5}, "data": []},)"
             << "\n"
                R"("samples": {"schema": {"stack": 0, "time": 1, "responsiveness": 2}, "data": [)";
        const double end = write_samples(part.samples);
        out_ << "]},\n"
                R"("stackTable": {"schema": {"prefix": 0, "frame": 1}, "data": [)";
        for (const StackNode& node : std::span(nodes_).subspan(1)) {
            out_ << fmt::format(FMT_COMPILE("{}[{},{}]"), &node == &nodes_[1] ? "" : ",",
                                node.caller == empty_stack ? "null" : fmt::to_string(node.caller - 1), node.frame);
        }
        write_functions();
        forget_thread(part.samples);
        return end;
    }

private:
    void forget_thread(Samples samples) {
        for (const Sample* sample : samples) {
            for (StackId stack = sample->stack; known_[stack] != empty_stack; stack = profile_.stacks[stack].caller)
                known_[stack] = empty_stack;
        }
        nodes_.resize(1);
        index_ = {};
        functions_.clear();
        numbers_ = {};
    }

    double write_samples(Samples samples) {
        const double step = quantum_.milliseconds;
        const bool lasts = selection_.event().is_time();
        std::optional<double> last;
        for (const Sample* sample : samples) {
            double time = static_cast<double>(sample->time) / 1000;
            for (owed_ += sample->weight; owed_ >= quantum_.weight / 2; owed_ -= quantum_.weight) {
                // A sample without a stack ends the one before, where the thread then had none for a while.
                if (last && time > *last + 1.5 * step)
                    out_ << fmt::format(FMT_COMPILE("[null,{:.3f},0],\n"), *last + step);
                last = std::max(time, last.value_or(0));
                out_ << fmt::format(FMT_COMPILE("[{},{:.3f},0],\n"), node_of(sample->stack) - 1, *last);
                time = *last + (lasts ? step : 0);
            }
        }
        if (last) out_ << fmt::format("[null,{:.3f},0]", *last + step);
        return last ? *last + step : 0;
    }

    StackId node_of(StackId whole) {
        if (whole == empty_stack) return child_of(empty_stack, unknown_frame);
        std::vector<StackId> missing;
        StackId stack = whole;
        for (; stack != empty_stack && known_[stack] == empty_stack; stack = profile_.stacks[stack].caller)
            missing.push_back(stack);
        StackId node = known_[stack];
        for (; !missing.empty(); missing.pop_back())
            known_[missing.back()] = node = child_of(node, profile_.leaf(missing.back()));
        return node;
    }

    StackId child_of(StackId parent, FrameId frame) {
        const FunctionId function = selection_.names.identity_of_frame(frame);
        const auto [number, is_new_function] = numbers_.try_emplace(function, static_cast<u32>(functions_.size()));
        if (is_new_function) functions_.push_back(function);
        return index_.intern(nodes_, {parent, number->second});
    }

    void write_functions() {
        out_
            << "]},\n"
               R"("frameTable": {"schema": {"location": 0, "relevantForJS": 1, "innerWindowID": 2, )"
            << R"("implementation": 3, "optimizations": 4, "line": 5, "column": 6, "category": 7, "subcategory": 8}, "data": [)";
        for (size_t i = 0; i < functions_.size(); ++i) {
            const Image& image = selection_.names.image(functions_[i]);
            const int category = image.space != Space::user        ? 2
                                 : image.kind == ImageKind::python ? 3
                                 : image.name == unknown_name      ? 0
                                                                   : 1;
            out_ << fmt::format("{}[{},false,0,null,null,null,null,{},0]", i == 0 ? "" : ",", i, category);
        }
        out_ << "]},\n"
                R"("stringTable": [)";
        for (const FunctionId& function : functions_) {
            out_ << (&function == functions_.data() ? "\n" : ",\n")
                 << json_string(fmt::format("{} (in {})", selection_.names.full(function),
                                            selection_.names.image(function).name));
        }
        out_ << "]}";
    }

    OutputStream& out_;
    const analysis::Selection& selection_;
    const Profile& profile_;
    Quantum quantum_;
    /// What rounding has left. It passes from thread to thread, so that many short ones add up.
    double owed_ = 0;
    /// Of the thread that is being written, with a function's number for each frame. The file leaves out the first.
    std::vector<StackNode> nodes_{StackNode{}};
    StackIndex index_;
    /// By the profile's stack, its node.
    std::vector<StackId> known_;
    std::vector<FunctionId> functions_;
    WordMap<u32> numbers_;
};

std::string meta_of(const analysis::Selection& selection, Quantum quantum) {
    const Profile& profile = selection.profile();
    std::vector<std::string> categories;
    for (const auto& [name, colour] :
         {std::pair("Other", "grey"), {"User", "yellow"}, {"Kernel", "orange"}, {"Python", "blue"}})
        categories.push_back(
            fmt::format(R"({{"name": "{}", "color": "{}", "subcategories": ["Other"]}})", name, colour));
    return fmt::format(
        R"({{"version": 24, "interval": {}, "startTime": {}, "shutdownTime": null, "processType": 0, "product": {}, )"
        R"("stackwalk": 1, "debug": 0, "gcpoison": 0, "asyncstack": 0, "presymbolicated": true, "markerSchema": [], )"
        R"("categories": [{}]}})",
        quantum.milliseconds, profile.runs.empty() ? 0 : profile.runs.front().epoch / 1'000'000,
        json_string(title_for_viewers(selection)), join(categories, ", "));
}

}  // namespace

void write_firefox(OutputStream& out, const analysis::Selection& selection) {
    require_times(selection, "Firefox Profiler's format");
    const Quantum quantum = quantum_of(selection);
    out << R"({"systemHost": {"name": "Firefox"}, "profile": {"meta": )" << meta_of(selection, quantum)
        << ",\n"
           R"("libs": [], "processes": [], "pausedRanges": [], "threads": [)";
    const ThreadOrder threads(selection);
    double end = 0;
    ThreadWriter writer(out, selection, quantum);
    for (const ThreadOrder::Part& part : threads.parts()) {
        const bool is_first = &part == threads.parts().data();
        out << (is_first ? "\n" : ",\n");
        // Of several threads speedscope reads only one of this name. Firefox Profiler shows its process's name instead.
        const std::string name = is_first && threads.parts().size() > 1 ? "GeckoMain" : part.thread->comm;
        end = std::max(end, writer.write(part, name));
    }
    out << fmt::format("\n]}}, \"duration\": {:.3f}}}\n", end);
}

}  // namespace kprof::formats
