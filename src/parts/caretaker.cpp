#include "parts/caretaker.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace kprof::parts {

Caretaker::Caretaker(const std::string& folder, const Care& care, Reporter& reporter) : reporter_(reporter) {
    if (care.keep == 0 && care.command.empty()) return;
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
        fail("cannot start the process for --keep and --on-rotate: {}", describe_errno());
    channel_ = Descriptor(ends[0]);
    const Descriptor other_end(ends[1]);
    const i32 child = fork();
    if (child < 0) fail("cannot start the process for --keep and --on-rotate: {}", describe_errno());
    if (child != 0) {
        waitpid(child, nullptr, 0);
        return;
    }
    // A recorder with other children can't tell which orphans are its command's.
    if (fork() != 0) _exit(0);
    channel_ = {};
    try {
        take_care(other_end, folder, care, reporter);
    } catch (const std::exception& error) {
        reporter.warn(describe(error));
    }
    _exit(0);
}

void Caretaker::take(const std::string& path) const {
    if (channel_ && !path.empty() && send(channel_.get(), path.data(), path.size(), MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
        reporter_.warn(fmt::format("--keep and --on-rotate have missed {}: their process is gone or stuck", path));
}

void Caretaker::finish(int signals, const std::function<bool()>& is_impatient) const {
    if (!channel_) return;
    send(channel_.get(), end_message.data(), end_message.size(), MSG_NOSIGNAL);
    for (std::array<pollfd, 2> entries{{{channel_.get(), POLLIN, 0}, {signals, POLLIN, 0}}}; entries[0].revents == 0;) {
        poll(entries.data(), entries.size(), -1);
        if (entries[1].revents == 0 || !is_impatient()) continue;
        send(channel_.get(), give_up_message.data(), give_up_message.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        constexpr int patience = 2000;
        poll(entries.data(), 1, patience);
        return;
    }
}

}  // namespace kprof::parts
