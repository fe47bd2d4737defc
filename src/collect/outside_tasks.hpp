#pragma once

#include "events/records.hpp"
#include "profile/interner.hpp"

namespace kprof::collect {

/// Inside a PID namespace the kernel gives every task outside it the id 0, which is also that of the idle task. Nothing
/// tells one from another, so they share a thread, and their user code has no names.
class OutsideTasks {
public:
    OutsideTasks(Profile& profile, Interner& interner, bool in_namespace)
        : profile_(profile), interner_(interner), in_namespace_(in_namespace) {}

    /// Whether a record that would describe this task has to be ignored.
    bool hides(const events::Task& task) {
        in_namespace_ = in_namespace_ || task.pid == 0;
        return task.pid == 0;
    }
    /// Moves a sample of task 0 to the shared thread, unless it is the idle task's.
    void place(const events::SampleRecord& record, Sample& sample);
    void advise(u64 samples, Diagnostics& warnings) const;
    void count_afresh() { count_ = 0; }

private:
    Profile& profile_;
    Interner& interner_;
    bool in_namespace_;
    u64 count_ = 0;
};

}  // namespace kprof::collect
