#include "record/interleave.hpp"

#include <fcntl.h>

#include <random>

#include "record/record_run.hpp"
#include "record/trace_recording.hpp"

namespace kprof::record {

std::array<std::string, 2> record_interleaved(const Setup& setup, const std::array<std::string, 2>& commands,
                                              u64 warmups, Reporter& reporter) {
    const OwnProcess state;
    const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
    std::array<Setup, 2> setups{setup, setup};
    for (size_t side = 0; side < 2; ++side) {
        setups[side].options.command = {"/bin/sh", "-c", commands[side]};
        setups[side].options.command_is_own_shell = true;
    }
    std::array<std::string, 2> traces;
    TraceRecording before(setups[0], [&traces](Bytes chunk) { traces[0] += chunk; });
    TraceRecording after(setups[1], [&traces](Bytes chunk) { traces[1] += chunk; });

    const u64 series = std::random_device()() + u64{1};
    const u64 turns = 2 * (warmups + setup.options.repeat);
    for (u64 turn = 0; turn < turns; ++turn) {
        // Old, new, new, old: going first or second then favours neither.
        const size_t side = (turn + 1) / 2 % 2;
        const bool warming = turn / 2 < warmups;
        const std::string activity =
            fmt::format("{} the {} command", warming ? "warming up" : "recording", side == 0 ? "old" : "new");
        std::optional<TraceRecording> discarded;
        Recording& recording = warming ? *discarded.emplace(setups[side], [](Bytes) {}) : side == 0 ? *before : *after;
        const RunResult result = record_run(
            recording, state,
            {.run = {.series = series, .round = turn / 2}, .streams = {nothing.get(), nothing.get()}, .tick = [&] {
                 reporter.progress(activity, static_cast<double>(turn) / static_cast<double>(turns));
             }});
        if (result.signal != 0) fail("interrupted; there is no verdict");
        if (result.status != 0)
            fail("the {} command failed with status {}, so there is no verdict: {}", side == 0 ? "old" : "new",
                 result.status, commands[side]);
        // What is left of one run's processing mustn't compete with the next.
        recording.sync();
    }
    before->finish();
    after->finish();
    return traces;
}

}  // namespace kprof::record
