#pragma once

#include <vector>

#include "record/hotplug.hpp"
#include "record/recording.hpp"

namespace kprof::record {

/// One run of a recording: the open events, from their start to their end.
class RunSampler {
public:
    /// `child` is a command that waits for its exec, or 0. `run` brings its series and round.
    RunSampler(Recording& recording, i32 child, const Run& run = {});

    /// Drains the rings once they fill, one of `others` can be read, or a short while has passed.
    void pump(const std::vector<int>& others);
    void stop();
    /// Stops, and hands the run to the recording. The caller may fill in `run()` first.
    void finish(std::optional<Usage> usage = std::nullopt);

    [[nodiscard]] Run& run() { return run_; }
    [[nodiscard]] events::EventSet& events() { return events_; }

private:
    void read_machine();

    Recording& recording_;
    Descriptor cgroup_;
    events::EventSet events_;
    Hotplug hotplug_{events_};
    Run run_;
    std::map<u32, CpuTimes> first_times_;
    Evidence evidence_;
    u64 started_ = 0;
    std::optional<u64> end_of_delay_;
    u64 next_handover_ = 0;
    bool stopped_ = false;
};

}  // namespace kprof::record
