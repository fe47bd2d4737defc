#include "record/workload.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace kprof::record {
namespace {

[[noreturn]] void run_child(int channel, char* const* arguments, const OwnProcess& state,
                            const Workload::Streams& streams) {
    char go = 0;
    if (read(channel, &go, 1) != 1) _exit(125);
    if (streams.input >= 0) dup2(streams.input, STDIN_FILENO);
    if (streams.output >= 0) dup2(streams.output, STDOUT_FILENO);
    if (streams.errors >= 0) dup2(streams.errors, STDERR_FILENO);
    state.restore();
    execvp(arguments[0], arguments);
    const int error = errno;
    send(channel, &error, sizeof error, MSG_NOSIGNAL);
    _exit(127);
}

}  // namespace

Workload::Workload(const std::vector<std::string>& command, const OwnProcess& state, const Streams& streams,
                   Descendants& descendants, const std::string& folder)
    : program_(command.front()), descendants_(descendants) {
    std::vector<std::string> words = command;
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        fail("cannot start {}: {}", program_, describe_errno());
    channel_ = Descriptor(ends[0]);
    const Descriptor childs_end(ends[1]);
    const Descriptor place(folder.empty() ? -1 : open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder.empty() && !place) fail("cannot start {} in {}: {}", program_, folder, describe_errno());
    pid_ = fork();
    if (pid_ < 0) fail("cannot start {}: {}", program_, describe_errno());
    if (pid_ != 0) return;
    close(ends[0]);
    if (place && fchdir(place.get()) != 0) _exit(125);
    run_child(ends[1], arguments.data(), state, streams);
}

Workload::~Workload() {
    if (status_) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
}

u64 Workload::inherited_memory(const std::string& proc) const {
    constexpr u64 touched_in_starting = 2 << 20;
    return resident_size(proc, pid_).value_or(INT64_MAX) + touched_in_starting;
}

void Workload::release() {
    ::send(channel_.get(), "!", 1, MSG_NOSIGNAL);
    // A successful exec closes the other end.
    int error = 0;
    if (read(channel_.get(), &error, sizeof error) != sizeof error) return;
    const bool missing = error == ENOENT || error == ENOTDIR;
    const bool is_here = missing && program_.find('/') == std::string::npos && access(program_.c_str(), X_OK) == 0;
    throw LaunchError(
        fmt::format("cannot run {}: {}{}", program_, missing ? "command not found" : describe_errno(error),
                    is_here ? "; did you mean ./" + program_ + "?" : ""),
        missing ? 127 : 126);
}

void Workload::send(int signal) const {
    if (!status_) kill(pid_, signal);
}

std::optional<u32> Workload::poll() {
    if (const std::optional<int> status = descendants_.reap(pid_))
        status_ = WIFSIGNALED(*status) ? 128 + WTERMSIG(*status) : WEXITSTATUS(*status);
    return status_;
}

}  // namespace kprof::record
