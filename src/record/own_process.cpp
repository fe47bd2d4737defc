#include "record/own_process.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

namespace kprof::record {

OwnProcess::OwnProcess() : priority_(getpriority(PRIO_PROCESS, 0)) {
    sigset_t caught;
    sigemptyset(&caught);
    for (const int number : {SIGINT, SIGTERM, SIGQUIT, SIGCHLD}) sigaddset(&caught, number);
    // Under nohup a hang-up must stay harmless.
    struct sigaction hangup {};
    sigaction(SIGHUP, nullptr, &hangup);
    if (hangup.sa_handler != SIG_IGN) sigaddset(&caught, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &caught, &mask_);
    signals_ = Descriptor(signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!signals_) fail("cannot watch for signals: {}", describe_errno());

    // A failed write should be an error to report, and a child's status must be kept until it is asked for.
    for (size_t i = 0; i < adjusted.size(); ++i) {
        struct sigaction action {};
        action.sa_handler = adjusted[i] == SIGCHLD ? SIG_DFL : SIG_IGN;
        sigaction(adjusted[i], &action, &actions_[i]);
    }

    getrlimit(RLIMIT_NOFILE, &open_files_);
    const rlimit raised{open_files_.rlim_max, open_files_.rlim_max};
    setrlimit(RLIMIT_NOFILE, &raised);

    // Ahead of what is recorded, if that is allowed. The threads to come need it too: among hundreds of busy ones they
    // would fall behind, or be kept waiting while they hold a lock that draining needs.
    setpriority(PRIO_PROCESS, 0, std::max(priority_ - 15, -20));
}

OwnProcess::~OwnProcess() {
    // Once one has been acted on, more of them mustn't end kprof before it has said how things went.
    while (was_interrupted_ && next_signal()) {
    }
    restore();
}

void OwnProcess::restore() const {
    setpriority(PRIO_PROCESS, 0, priority_);
    setrlimit(RLIMIT_NOFILE, &open_files_);
    for (size_t i = 0; i < adjusted.size(); ++i) sigaction(adjusted[i], &actions_[i], nullptr);
    pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
}

std::optional<OwnProcess::Signal> OwnProcess::next_signal() const {
    for (signalfd_siginfo info{}; read(signals_.get(), &info, sizeof info) == sizeof info;) {
        if (info.ssi_signo == SIGCHLD) continue;
        was_interrupted_ = true;
        return Signal{static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP};
    }
    return std::nullopt;
}

bool OwnProcess::was_interrupted() const {
    sigset_t pending;
    sigpending(&pending);
    const std::array numbers{SIGINT, SIGTERM, SIGQUIT, SIGHUP};
    if (std::any_of(numbers.begin(), numbers.end(), [&](int number) { return sigismember(&pending, number) == 1; }))
        was_interrupted_ = true;
    return was_interrupted_;
}

}  // namespace kprof::record
