#include "record/record_run.hpp"

#include "base/clock.hpp"
#include "record/run_sampler.hpp"

namespace kprof::record {
namespace {

bool is_past(u64 deadline) { return deadline != 0 && monotonic_time() >= deadline; }

bool is_over(const RunSettings& settings) { return is_past(settings.deadline) || settings.has_had_enough(); }

/// Pumps a sampler, and ends each part of its run in time.
class Pace {
public:
    Pace(RunSampler& sampler, u64 part_length, const RunSettings& settings, const OwnProcess& state)
        : sampler_(sampler),
          settings_(settings),
          state_(state),
          part_length_(part_length),
          end_of_part_(part_length != 0 ? sampler.started() + part_length : 0) {
        if (settings.may_doze) sampler.let_doze();
    }

    void pump() {
        if (is_past(end_of_part_) && !sampler_.has_stopped()) {
            sampler_.next_part(settings_.part_closed);
            end_of_part_ += ((sampler_.started() - end_of_part_) / part_length_ + 1) * part_length_;
        }
        for (const u64 time : {settings_.deadline, end_of_part_}) {
            if (time != 0 && !sampler_.has_stopped()) sampler_.wake_by(time);
        }
        sampler_.pump({state_.signal_descriptor()});
        settings_.tick(sampler_);
    }

private:
    RunSampler& sampler_;
    const RunSettings& settings_;
    const OwnProcess& state_;
    u64 part_length_;
    u64 end_of_part_;
};

RunResult follow_command(Recording& recording, const OwnProcess& state, const RunSettings& settings) {
    const Options& options = recording.setup().options;
    Descendants descendants(recording.setup().processes_folder());
    Workload workload(options.command, state, settings.streams, descendants);
    const u64 inherited_memory = workload.inherited_memory(recording.setup().processes_folder());
    RunSampler sampler(recording, workload.pid(), {}, [&descendants] { return descendants.usage(); });
    try {
        workload.release();
    } catch (const LaunchError& error) {
        sampler.run().status = static_cast<u32>(error.status);
        sampler.run().failed = true;
        sampler.finish();
        throw;
    }
    settings.started();

    RunResult result{.cramped = sampler.events().rings_are_cramped()};
    std::optional<u32> status;
    u64 kill_at = 0;
    Pace pace(sampler, recording.setup().options.part_length, settings, state);
    while (!(status = workload.poll())) {
        pace.pump();
        while (const auto signal = state.next_signal()) {
            result.signal = signal->number;
            if (!signal->from_terminal) workload.send(signal->number);
        }
        // The command's work may be worth more than its profile, so it goes on when the trace can't.
        if (recording.has_failed() && !std::exchange(result.told_of_failure, true)) {
            sampler.stop();
            settings.failed();
        }
        if (is_over(settings) && !workload.poll() && !std::exchange(result.timed_out, true)) {
            sampler.stop();
            workload.send(SIGTERM);
            kill_at = monotonic_time() + time_to_exit;
        }
        if (is_past(kill_at)) workload.send(SIGKILL);
    }
    // Ctrl-C may have ended the command before its signal was read here.
    while (const auto signal = state.next_signal()) result.signal = signal->number;
    Run& run = sampler.run();
    run.status = result.status = result.timed_out ? 0 : *status;
    run.failed = run.status != 0;
    run.cut_off = result.timed_out;
    sampler.stop();
    if (Evidence& evidence = sampler.evidence(); options.scope.is_command() && !result.timed_out) {
        evidence.is_whole_command = options.delay == 0 && options.part_length == 0;
        evidence.survivors = descendants.survivors();
        if (descendants.peak_memory() > inherited_memory) run.peak_memory = descendants.peak_memory();
    }
    sampler.finish();
    return result;
}

RunResult follow_target(Recording& recording, const OwnProcess& state, const RunSettings& settings) {
    RunSampler sampler(recording, 0);
    settings.started();
    RunResult result{.cramped = sampler.events().rings_are_cramped()};
    Pace pace(sampler, recording.setup().options.part_length, settings, state);
    while (result.signal == 0 && !result.timed_out && sampler.events().target_is_alive() && !recording.has_failed()) {
        pace.pump();
        while (const auto signal = state.next_signal()) result.signal = signal->number;
        result.timed_out = is_over(settings);
    }
    sampler.finish();
    return result;
}

}  // namespace

RunResult record_run(Recording& recording, const OwnProcess& state, const RunSettings& settings) {
    // The last run's samples would compete with this one, and hold on to rings that count as locked memory.
    recording.wait();
    return recording.setup().options.command.empty() ? follow_target(recording, state, settings)
                                                     : follow_command(recording, state, settings);
}

}  // namespace kprof::record
