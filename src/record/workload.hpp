#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "record/descendants.hpp"
#include "record/own_process.hpp"

namespace kprof::record {

/// The command could not be started. `status` is 126 or 127, as in a shell.
class LaunchError : public Error {
public:
    LaunchError(const std::string& message, int exit_status) : Error(message), status(exit_status) {}
    int status;
};

/// From SIGTERM to SIGKILL, for a command that is cut off.
constexpr u64 time_to_exit = 2 * second;

/// A child that waits before its exec until its events are open.
class Workload {
public:
    /// Descriptors that replace the child's standard ones, or -1.
    struct Streams {
        int input = -1;
        int output = -1;
        int errors = -1;
    };

    Workload(const std::vector<std::string>& command, const OwnProcess& state, const Streams& streams,
             Descendants& descendants, const std::string& folder = "");
    Workload(const Workload&) = delete;
    Workload& operator=(const Workload&) = delete;
    /// Kills a child that is still there.
    ~Workload();

    [[nodiscard]] i32 pid() const { return pid_; }
    /// Before `release`: the most that the kernel's peak for the command can have from its time as a copy of kprof.
    [[nodiscard]] u64 inherited_memory(const std::string& proc) const;
    /// Returns once the exec has succeeded; throws LaunchError if it hasn't.
    void release();
    void send(int signal) const;
    /// Its exit status, or 128 + N for signal N; nothing while it runs.
    std::optional<u32> poll();

private:
    std::string program_;
    Descendants& descendants_;
    i32 pid_ = -1;
    Descriptor channel_;
    std::optional<u32> status_;
};

}  // namespace kprof::record
