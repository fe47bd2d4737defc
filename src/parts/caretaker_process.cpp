#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <deque>
#include <map>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "parts/caretaker.hpp"
#include "parts/names.hpp"

namespace kprof::parts {
namespace {

/// So that one that hangs doesn't hold up the rest, and a server that is down doesn't fill the machine with them.
constexpr size_t most_commands = 4;
constexpr size_t most_waiting = 10'000;

class Chores {
public:
    Chores(const std::string& folder, const Care& care, Reporter& reporter, const sigset_t& usual_mask)
        : care_(care), reporter_(reporter), usual_mask_(usual_mask) {
        for (const std::string& name : list_folder(folder)) {
            if (is_part(name)) parts_.push_back(fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name));
        }
    }

    void add(const std::string& path) {
        std::erase(parts_, path);
        if (care_.keep != 0) parts_.push_back(path);
        if (!care_.command.empty()) waiting_.push_back(path);
        if (waiting_.size() > most_waiting) {
            reporter_.warn(fmt::format("--on-rotate is too far behind, and won't be run for {}", waiting_.front()));
            waiting_.pop_front();
        }
        has_begun_ = true;
        for (auto& [pid, command] : running_) {
            const u64 time = monotonic_time() - command.started;
            if (time > second / 10 && !std::exchange(command.is_late, true))
                reporter_.warn(fmt::format("--on-rotate is slow: after {} it is still running for {}",
                                           format_duration(static_cast<double>(time)), command.path));
        }
    }

    void carry_on() {
        reap();
        for (; !waiting_.empty() && running_.size() < most_commands; waiting_.pop_front()) start(waiting_.front());
        if (has_begun_) delete_oldest();
    }

    [[nodiscard]] size_t left() const { return running_.size() + waiting_.size(); }

    void give_up() {
        for (const auto& [pid, command] : running_) {
            kill(-pid, SIGTERM);
            reporter_.warn(fmt::format("--on-rotate was ended before it had finished with {}", command.path));
        }
        for (const std::string& path : waiting_) reporter_.warn(fmt::format("--on-rotate was never run for {}", path));
    }

private:
    struct Command {
        std::string path;
        u64 started = 0;
        bool is_late = false;
    };

    void start(const std::string& path) {
        const i32 pid = fork();
        if (pid < 0) return reporter_.warn(fmt::format("cannot run --on-rotate for {}: {}", path, describe_errno()));
        setpgid(pid, pid);
        if (pid != 0) {
            running_[pid] = {path, monotonic_time()};
            return;
        }
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        // Standard output is the recorded command's.
        dup2(STDERR_FILENO, STDOUT_FILENO);
        setenv("KPROF_FILE", absolute_path(path).c_str(), 1);  // NOLINT(concurrency-mt-unsafe): it has one thread
        pthread_sigmask(SIG_SETMASK, &usual_mask_, nullptr);
        execl("/bin/sh", "sh", "-c", care_.command.c_str(), nullptr);
        _exit(127);
    }

    void reap() {
        int status = 0;
        for (i32 pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
            const auto command = running_.extract(pid);
            if (command && status != 0)
                reporter_.warn(fmt::format("--on-rotate failed for {}, with status {}", command.mapped().path,
                                           WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status)));
        }
    }

    void delete_oldest() {
        if (care_.keep == 0 || parts_.size() <= care_.keep) return;
        const auto surplus = parts_.end() - static_cast<ptrdiff_t>(care_.keep);
        parts_.erase(std::remove_if(parts_.begin(), surplus, std::bind_front(&Chores::try_to_delete, this)), surplus);
    }

    bool try_to_delete(const std::string& path) {
        if (std::any_of(running_.begin(), running_.end(), [&](const auto& each) { return each.second.path == path; }))
            return false;
        if (std::erase(waiting_, path) != 0)
            reporter_.warn(fmt::format("--on-rotate is too far behind, so --keep deletes {} before its turn", path));
        if (unlink(path.c_str()) != 0 && errno != ENOENT)
            reporter_.warn(fmt::format("cannot delete {}: {}", path, describe_errno()));
        return true;
    }

    const Care& care_;
    Reporter& reporter_;
    sigset_t usual_mask_;
    /// Oldest first, by when they were written and not by name, which a clock that was set back would upset.
    std::deque<std::string> parts_;
    std::deque<std::string> waiting_;
    std::map<i32, Command> running_;
    /// Until then the recorder may yet be refused the folder.
    bool has_begun_ = false;
};

}  // namespace

void take_care(const Descriptor& channel, const std::string& folder, const Care& care, Reporter& reporter) {
    // What stops the recorder must leave this process to see to the last part.
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    signal(SIGCHLD, SIG_DFL);
    const Descriptor signals(signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK));
    Chores chores(folder, care, reporter, usual);
    std::array<pollfd, 2> entries{{{channel.get(), POLLIN, 0}, {signals.get(), POLLIN, 0}}};
    bool has_said_why = false;
    for (bool is_ending = false; !is_ending || chores.left() != 0; chores.carry_on()) {
        constexpr int noticeable = 1000;
        if (poll(entries.data(), entries.size(), is_ending && !has_said_why ? noticeable : -1) == 0) {
            reporter.note(fmt::format("waiting for --on-rotate to finish with {}; Ctrl-C gives up",
                                      count_of(static_cast<double>(chores.left()), "part")));
            has_said_why = true;
        }
        for (signalfd_siginfo ignored{}; read(signals.get(), &ignored, sizeof ignored) > 0;) {
        }
        if (entries[0].revents == 0) continue;
        std::string message(PATH_MAX, '\0');
        message.resize(static_cast<size_t>(std::max<ssize_t>(read(channel.get(), message.data(), message.size()), 0)));
        if (message == give_up_message) return chores.give_up();
        if (message.empty()) entries[0].fd = -1;
        if (message.empty() || message == end_message) {
            is_ending = true;
        } else {
            chores.add(message);
        }
    }
}

}  // namespace kprof::parts
