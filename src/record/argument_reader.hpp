#pragma once

#include <map>
#include <mutex>
#include <string>

#include "base/types.hpp"
#include "profile/arguments.hpp"

namespace kprof::record {

/// Reads the arguments of each program from procfs while it still runs. One thread notes execs, and another asks.
class ArgumentReader {
public:
    explicit ArgumentReader(std::string proc) : proc_(std::move(proc)) {}

    void note_exec(i32 pid, u64 time);
    /// The record of an exec comes before the program has its arguments, so this is for after every later record too.
    void look();
    /// For a `time` of 0, those that the process had when this was first asked. Nothing if it was gone too soon.
    Arguments of(i32 pid, u64 time);

private:
    struct Exec {
        u64 time = 0;
        u64 noted_at = 0;
    };

    std::string proc_;
    std::map<i32, Exec> unread_;
    std::mutex mutex_;
    std::map<std::pair<i32, u64>, Arguments> known_;
};

}  // namespace kprof::record
