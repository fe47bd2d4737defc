#include "record/keeper.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/keeper_messages.hpp"

namespace kprof::record {
namespace {

Message await_reply(const Descriptor& channel) {
    std::optional<Message> reply = receive_message(channel);
    if (!reply) fail("the process that runs kprof's commands was killed");
    return std::move(*reply);
}

nlohmann::json unless_failed(Message reply) {
    if (reply.topic == Topic::failed) throw Error(reply.body.get<std::string>());
    return std::move(reply.body);
}

}  // namespace

Keeper::Keeper() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        fail("cannot start a process: {}", describe_errno());
    channel_ = Descriptor(ends[0]);
    const Descriptor keepers_end(ends[1]);
    pid_ = fork();
    if (pid_ < 0) fail("cannot start a process: {}", describe_errno());
    if (pid_ != 0) return;
    channel_ = {};
    try {
        serve_as_keeper(keepers_end);
    } catch (const std::exception& error) {
        send_message(keepers_end, Topic::failed, describe(error));
    }
    _exit(0);
}

Keeper::~Keeper() {
    // A younger keeper has a copy of this end, so closing it would tell nobody.
    shutdown(channel_.get(), SHUT_RDWR);
    TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

i32 Keeper::prepare(const Job& job) {
    ending_.reset();
    nlohmann::json body{
        {"command", job.command}, {"folder", job.folder}, {"output", job.output}, {"errors", job.errors}};
    if (job.cpu) body["cpu"] = *job.cpu;
    send_message(channel_, Topic::prepare, body);
    return unless_failed(await_reply(channel_));
}

void Keeper::release() { send_message(channel_, Topic::release); }

const std::optional<Keeper::Ending>& Keeper::poll() {
    pollfd entry{channel_.get(), POLLIN, 0};
    if (ending_ || ::poll(&entry, 1, 0) <= 0) return ending_;
    const nlohmann::json body = unless_failed(await_reply(channel_));
    Usage usage{body["time"], body["system_time"], body["page_faults"], std::nullopt, body["error"]};
    if (body.contains("switches")) usage.switches = body["switches"].get<u64>();
    return ending_ = {body["status"], body["elapsed"], usage};
}

Keeper::Remains Keeper::clear() {
    send_message(channel_, Topic::clear);
    Message reply = await_reply(channel_);
    // The command may have ended, or failed to start, meanwhile.
    while (reply.topic != Topic::cleared) reply = await_reply(channel_);
    return {reply.body["survivors"], reply.body["peak_memory"], reply.body["peak_is_bound"], reply.body["has_escaped"]};
}

void Keeper::remove_at_end(const std::string& folder) { send_message(channel_, Topic::remove_at_end, folder); }

}  // namespace kprof::record
