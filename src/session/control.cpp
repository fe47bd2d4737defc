#include "session/control.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace kprof::session {
namespace {

sockaddr_un address_of(const Store& store) {
    sockaddr_un address{.sun_family = AF_UNIX};
    store.path("socket").copy(static_cast<char*>(address.sun_path), sizeof address.sun_path - 1);
    return address;
}

std::string receive(const Descriptor& channel) {
    std::string message(65536, '\0');
    message.resize(static_cast<size_t>(std::max<ssize_t>(recv(channel.get(), message.data(), message.size(), 0), 0)));
    return message;
}

void transmit(const Descriptor& channel, const std::string& message) {
    send(channel.get(), message.data(), message.size(), MSG_NOSIGNAL);
}

}  // namespace

void send_outcome(const Descriptor& channel, const std::function<std::string()>& action) {
    try {
        transmit(channel, '+' + action());
    } catch (const std::exception& error) {
        transmit(channel, fmt::format("-{}", error.what()));
    }
}

std::string receive_outcome(const Descriptor& channel) {
    const std::string message = receive(channel);
    if (message.empty())
        fail(
            "the recorder died without answering; what it wrote can still be read, and `kprof session start` begins "
            "again");
    if (message.front() != '+') fail("{}", message.substr(1));
    return message.substr(1);
}

std::optional<std::string> ask_recorder(const Store& store, const std::string& request) {
    const Descriptor channel(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    const sockaddr_un address = address_of(store);
    if (connect(channel.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return std::nullopt;
    transmit(channel, request);
    // A recorder that has just been killed may accept the connection and never read from it.
    if (char first = 0; recv(channel.get(), &first, 1, MSG_PEEK) < 0) return std::nullopt;
    return receive_outcome(channel);
}

Descriptor listen_for_requests(const Store& store) {
    Descriptor listener(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const sockaddr_un address = address_of(store);
    unlink(store.path("socket").c_str());
    if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        listen(listener.get(), 8) != 0) {
        fail("cannot make a socket in {}: {}", store.location(), describe_errno());
    }
    return listener;
}

void answer_request(const Descriptor& listener, const std::function<std::string(const std::string&)>& handle) {
    const Descriptor channel(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!channel) return;
    const timeval patience{1, 0};
    setsockopt(channel.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const std::string request = receive(channel);
    send_outcome(channel, [&] { return handle(request); });
}

}  // namespace kprof::session
