#include "tui/terminal_guard.hpp"

#include <sys/eventfd.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <atomic>

#include "base/error.hpp"

namespace kprof::tui {
namespace {

/// All that the handlers use.
struct {
    int terminal = -1;
    termios modes{};
    std::array<char, 256> farewell{};
    std::atomic<size_t> farewell_size = 0;
    std::atomic<int> notices = -1;
    std::atomic<bool> wants_pause = false;
    std::array<struct sigaction, NSIG> previous{};
} guarded;

void on_notice(int number, siginfo_t* /*details*/, void* /*context*/) {
    const int error = errno;
    if (number == SIGTSTP) guarded.wants_pause = true;
    eventfd_write(guarded.notices, 1);
    errno = error;
}

void on_fatal(int number, siginfo_t* details, void* /*context*/) {
    const int error = errno;
    TerminalGuard::restore_now();
    sigaction(number, &guarded.previous[static_cast<size_t>(number)], nullptr);
    // A fault comes again by itself, with its address.
    const bool is_fault = details->si_code > 0 && (number == SIGSEGV || number == SIGBUS);
    if (!is_fault) static_cast<void>(raise(number));
    errno = error;
}

}  // namespace

TerminalGuard::TerminalGuard(int terminal) : notices_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!notices_ || tcgetattr(terminal, &guarded.modes) != 0) fail("cannot use the terminal: {}", describe_errno());
    guarded.terminal = terminal;
    guarded.notices = notices_.get();
    const auto handle = [this](std::initializer_list<int> numbers, void (*handler)(int, siginfo_t*, void*)) {
        for (const int number : numbers) {
            struct sigaction& previous = guarded.previous.at(static_cast<size_t>(number));
            if (sigaction(number, nullptr, &previous) != 0 || previous.sa_handler == SIG_IGN) continue;
            struct sigaction action {};
            action.sa_sigaction = handler;
            action.sa_flags = SA_SIGINFO | SA_RESTART;
            sigaction(caught_.emplace_back(number), &action, nullptr);
        }
    };
    handle({SIGWINCH, SIGTSTP, SIGCONT}, on_notice);
    handle({SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGABRT, SIGSEGV, SIGBUS, SIGFPE,
            SIGILL},
           on_fatal);
}

TerminalGuard::~TerminalGuard() {
    arm("");
    for (const int number : caught_) sigaction(number, &guarded.previous[static_cast<size_t>(number)], nullptr);
    guarded.notices = -1;
}

void TerminalGuard::arm(const std::string& farewell) {
    guarded.farewell_size = farewell.copy(guarded.farewell.data(), guarded.farewell.size());
}

void TerminalGuard::restore_now() {
    const size_t size = guarded.farewell_size.exchange(0);
    if (size == 0) return;
    tcsetattr(guarded.terminal, TCSANOW, &guarded.modes);
    [[maybe_unused]] const ssize_t written = write(guarded.terminal, guarded.farewell.data(), size);
}

TerminalGuard::Notice TerminalGuard::take_notice() {
    if (eventfd_t count = 0; eventfd_read(notices_.get(), &count) != 0) return Notice::none;
    return guarded.wants_pause.exchange(false) ? Notice::pause : Notice::redraw;
}

void TerminalGuard::pause() {
    struct sigaction own {};
    sigaction(SIGTSTP, &guarded.previous[SIGTSTP], &own);
    static_cast<void>(raise(SIGTSTP));
    sigaction(SIGTSTP, &own, nullptr);
}

}  // namespace kprof::tui
