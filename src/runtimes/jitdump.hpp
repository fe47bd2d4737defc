#pragma once

#include "base/bytes.hpp"
#include "runtimes/announcement.hpp"

namespace kprof::runtimes {

/// Reads a jitdump file, which may arrive in pieces.
class Jitdump {
public:
    static bool has_such_a_name(std::string_view path);

    /// Returns how many bytes it used; the rest must be given again with what follows it.
    size_t read(Bytes bytes, const Announce& announce);

private:
    void read_record(u32 kind, u64 time, ByteReader in, const Announce& announce) const;

    enum class State { unopened, timed, untimed, unreadable } state_ = State::unopened;
};

}  // namespace kprof::runtimes
