#pragma once

#include <optional>
#include <string_view>

#include "base/types.hpp"

/// The lines that `perf script` prints. Its option -F may leave out any field, so each is told by its form and place.
namespace kprof::formats::perf_script {

/// "ADDRESS SYMBOL+OFFSET (IMAGE)".
struct FrameLine {
    u64 address = 0;
    std::string_view symbol;
    std::string_view image;
};

/// "COMMAND PID/TID [CPU] TIME: PERIOD EVENT:", and without a stack the sampled frame.
struct SampleLine {
    std::string_view comm;
    i32 pid = -1;
    std::optional<i32> tid;
    std::optional<u32> cpu;
    /// In microseconds.
    std::optional<u64> time;
    std::optional<u64> period;
    std::string_view event;
    /// What follows, such as a tracepoint's fields.
    std::string_view rest;
    std::optional<FrameLine> frame;

    /// Whether it can be nothing else, wherever it stands.
    [[nodiscard]] bool is_certain() const { return time && (tid || !event.empty() || period || frame); }
};

std::optional<FrameLine> parse_frame(std::string_view line);
/// Nothing if it has no field but a command.
std::optional<SampleLine> parse_sample(std::string_view line);

}  // namespace kprof::formats::perf_script
