#include "collect/outside_tasks.hpp"

#include "base/text.hpp"

namespace kprof::collect {

void OutsideTasks::place(const events::SampleRecord& record, Sample& sample) {
    if (record.task.pid != 0) return;
    if (!in_namespace_ && record.mode != events::Mode::user) return;
    for (StackId stack = sample.stack; stack != empty_stack; stack = profile_.stacks[stack].caller) {
        if (runs_only_when_idle(profile_.function_of(profile_.leaf(stack)).name)) return;
    }
    sample.thread = interner_.thread({.comm = "[outside]", .application = "[outside]"});
    ++count_;
}

void OutsideTasks::advise(u64 samples, Diagnostics& warnings) const {
    if (count_ == 0) return;
    warnings.add(
        fmt::format("{:.1f}% of samples are of tasks outside the recorder's PID namespace, which can't be told apart: "
                    "they are the command [outside], and their user code has no names",
                    100.0 * static_cast<double>(count_) / static_cast<double>(std::max(samples, count_))),
        "record from the host, or in a container that shares its PID namespace");
}

}  // namespace kprof::collect
