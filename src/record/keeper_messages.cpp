#include "record/keeper_messages.hpp"

#include <sys/socket.h>

namespace kprof::record {
namespace {

bool receive_exactly(const Descriptor& channel, void* bytes, size_t size) {
    ssize_t got = 0;
    for (size_t done = 0; done < size; done += static_cast<size_t>(got)) {
        got = TEMP_FAILURE_RETRY(recv(channel.get(), static_cast<char*>(bytes) + done, size - done, 0));
        if (got <= 0) return false;
    }
    return true;
}

}  // namespace

void send_message(const Descriptor& channel, Topic topic, const nlohmann::json& body) {
    // Unlike JSON's text, CBOR takes names that aren't UTF-8.
    std::string content;
    nlohmann::json::to_cbor({topic, body}, content);
    ByteWriter out(std::endian::native);
    out.write<u64>(content.size());
    out.append(content);
    for (Bytes rest = out.bytes(); !rest.empty();) {
        const ssize_t sent = TEMP_FAILURE_RETRY(send(channel.get(), rest.data(), rest.size(), MSG_NOSIGNAL));
        if (sent < 0) return;
        rest.remove_prefix(static_cast<size_t>(sent));
    }
}

std::optional<Message> receive_message(const Descriptor& channel) {
    u64 size = 0;
    if (!receive_exactly(channel, &size, sizeof size)) return std::nullopt;
    std::string content(size, 0);
    if (!receive_exactly(channel, content.data(), size)) return std::nullopt;
    const nlohmann::json parts = nlohmann::json::from_cbor(content);
    return Message{parts[0], parts[1]};
}

}  // namespace kprof::record
