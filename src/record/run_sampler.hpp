#pragma once

#include <vector>

#include "events/doorbell.hpp"
#include "record/meter.hpp"
#include "record/recording.hpp"
#include "record/sleep_watch.hpp"

namespace kprof::record {

/// One run of a recording: the open events, from their start to their end.
class RunSampler {
public:
    /// `child` is a command that waits for its exec, or 0. `run` brings its place in a series.
    RunSampler(Recording& recording, i32 child, const Run& run = {}, Meter::CommandUsage usage = nullptr,
               const std::optional<events::Home>& home = std::nullopt);

    /// Drains the rings once they fill, one of `others` can be read, or a short while has passed.
    void pump(const std::vector<int>& others) { pump_all({this}, others); }
    /// The same for any number at once.
    static void pump_all(const std::vector<RunSampler*>& samplers, const std::vector<int>& others);
    /// While no process starts or ends, a sampler of whole CPUs may then pump for most of a second at a time.
    void let_doze();
    /// The next pumping ends by that time.
    void wake_by(u64 time) { wake_by_ = std::min(wake_by_, time); }
    /// Ends the recording's profile, and goes on into another; see Recording.
    void next_part(std::function<void(const Summary&)> on_closed);
    void stop();
    /// Stops, and hands the run to the recording. The caller may add to `run()`, and after `stop` to `evidence()`.
    void finish();

    /// Of the current part, in monotonic time.
    [[nodiscard]] u64 started() const { return started_; }
    [[nodiscard]] bool has_stopped() const { return stopped_; }
    [[nodiscard]] Run& run() { return run_; }
    [[nodiscard]] Meter& meter() { return meter_; }
    [[nodiscard]] Evidence& evidence() { return evidence_; }
    [[nodiscard]] events::EventSet& events() { return events_; }

private:
    [[nodiscard]] bool is_dozing() const;
    [[nodiscard]] u64 next_duty() const;
    void follow_cgroup();
    void attend(const std::vector<pollfd>& polled);

    Recording& recording_;
    Descriptor cgroup_;
    events::EventSet events_;
    python::Walker::Connection python_{recording_.walker(), events_};
    Hotplug hotplug_{events_};
    Run run_;
    Meter meter_;
    std::optional<SleepWatch> sleep_watch_;
    Evidence evidence_;
    u64 started_ = 0;
    std::optional<u64> end_of_delay_;
    u64 last_handover_ = 0;
    /// Of a process or a mapping.
    u64 last_news_ = 0;
    std::optional<events::Doorbell> doorbell_;
    std::vector<pollfd> bell_entries_;
    u64 wake_by_ = ~u64{0};
    bool stopped_ = false;
};

}  // namespace kprof::record
