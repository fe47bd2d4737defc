#pragma once

#include <array>
#include <string_view>

#include "base/types.hpp"

namespace kprof {

/// What a thread that isn't running waits for. Where a stack has signs of several, the first of them holds.
enum class WaitCause : u8 {
    stopped,
    child,
    thread,
    lock,
    futex,
    sleep,
    disk,
    pipe,
    socket,
    terminal,
    descriptors,
    signal,
    unknown,
    cpu,
    none,
};

struct WaitText {
    /// For JSON.
    std::string_view key;
    /// Follows "waits".
    std::string_view phrase;
};

/// In the order of the enumeration.
constexpr std::array<WaitText, 15> wait_texts{{
    {"stopped", "stopped"},
    {"child", "for a child process"},
    {"thread", "for a thread to end"},
    {"lock", "for a lock"},
    {"futex", "for a lock or another thread"},
    {"sleep", "in a sleep"},
    {"disk", "for a disk"},
    {"pipe", "for a pipe"},
    {"socket", "for a socket"},
    {"terminal", "for a terminal"},
    {"poll", "in poll or select"},
    {"signal", "for a signal"},
    {"unknown", "off the CPU"},
    {"cpu", "for a CPU"},
    {"none", "running"},
}};

constexpr const WaitText& text_of(WaitCause cause) { return wait_texts.at(static_cast<size_t>(cause)); }

constexpr std::string_view runnable_event = "runnable";
constexpr std::string_view wall_event = "wall";

/// Functions of no image that end the stacks of those two events, wherever no code was seen to run.
constexpr std::string_view blocked_mark = "[blocked]";
constexpr std::string_view runnable_mark = "[runnable]";
constexpr std::string_view unsampled_mark = "[unsampled]";
constexpr std::string_view unrecorded_mark = "[unrecorded]";

}  // namespace kprof
