#pragma once

#include <string>

#include "profile/profile.hpp"

namespace kprof::record {

/// Tells a command that sleeps from one that waits for a CPU, by now and then asking procfs whether any of its threads
/// could run, and how long that one has had to queue. The looks grow rarer, so that a long run has only a few hundred.
class SleepWatch {
public:
    SleepWatch(std::string proc, i32 command);

    void look_now_and_then();
    [[nodiscard]] Run::Absence verdict() const;

private:
    [[nodiscard]] Run::Absence look() const;
    [[nodiscard]] Run::Absence absence_of_runnable(i32 tid) const;

    std::string proc_;
    i32 command_;
    u64 started_;
    u64 last_look_;
    u64 asleep_ = 0;
    u64 queued_ = 0;
};

}  // namespace kprof::record
