#pragma once

#include <string>

#include "profile/profile.hpp"

namespace kprof::record {

/// Tells a command that sleeps from one that waits for a CPU, by now and then asking procfs whether any of its threads
/// could run, and how long that one has had to queue. The looks grow rarer, so that a long run has only a few hundred.
class SleepWatch {
public:
    /// `rate` is how many samples a second of CPU time gives, or 0 if that isn't known.
    SleepWatch(std::string proc, i32 command, u64 rate, u64 samples_so_far);

    void look_now_and_then(u64 samples_so_far);
    [[nodiscard]] Run::Absence verdict() const;

private:
    [[nodiscard]] Run::Absence look() const;
    [[nodiscard]] Run::Absence absence_of_runnable(i32 tid) const;

    std::string proc_;
    i32 command_;
    u64 rate_;
    u64 samples_;
    u64 started_;
    u64 last_look_;
    /// The time in which it wasn't kept waiting, and that in which it was.
    u64 asleep_ = 0;
    u64 queued_ = 0;
};

}  // namespace kprof::record
