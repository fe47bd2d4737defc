#pragma once

#include <csignal>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace kprof::tui {

/// Puts the terminal back as it was if a signal ends kprof, and tells of the signals that ask for a redraw or a pause.
class TerminalGuard {
public:
    explicit TerminalGuard(int terminal);
    TerminalGuard(const TerminalGuard&) = delete;
    TerminalGuard& operator=(const TerminalGuard&) = delete;
    ~TerminalGuard();

    /// From now on a sudden end writes this, and restores the modes. "" ends that.
    static void arm(const std::string& farewell);
    /// Safe in a signal handler, and does nothing without a guard.
    static void restore_now();

    /// It can be read once one of those signals has come.
    [[nodiscard]] int descriptor() const { return notices_.get(); }
    enum class Notice { none, redraw, pause };
    Notice take_notice();
    /// Stops kprof, as Ctrl-Z does, until it is continued.
    static void pause();

private:
    Descriptor notices_;
    std::vector<int> caught_;
};

}  // namespace kprof::tui
