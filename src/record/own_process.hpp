#pragma once

#include <sys/resource.h>

#include <array>
#include <atomic>
#include <csignal>
#include <optional>

#include "base/file.hpp"

namespace kprof::record {

/// Sets this process up for recording, and remembers how it was so that a command can start from there. Signals arrive
/// through a descriptor. Create it before any thread.
class OwnProcess {
public:
    struct Signal {
        int number = 0;
        /// The terminal sends its signals to the command as well.
        bool from_terminal = false;
    };

    OwnProcess();
    OwnProcess(const OwnProcess&) = delete;
    OwnProcess& operator=(const OwnProcess&) = delete;
    ~OwnProcess();

    /// Safe to call between fork and exec.
    void restore() const;

    [[nodiscard]] int signal_descriptor() const { return signals_.get(); }
    [[nodiscard]] std::optional<Signal> next_signal() const;
    /// Whether a signal has asked kprof to stop, whether or not it has been read. Any thread may ask.
    [[nodiscard]] bool was_interrupted() const;

private:
    static constexpr std::array<int, 3> adjusted{SIGPIPE, SIGXFSZ, SIGCHLD};

    sigset_t mask_{};
    std::array<struct sigaction, adjusted.size()> actions_{};
    rlimit open_files_{};
    int priority_ = 0;
    Descriptor signals_;
    mutable std::atomic<bool> was_interrupted_ = false;
};

}  // namespace kprof::record
