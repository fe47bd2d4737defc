#pragma once

#include <functional>
#include <string>

#include "base/bytes.hpp"

namespace kprof {

/// Passes a result on in pieces as it is made, so that nobody has to hold all of it.
class OutputStream {
public:
    using Drain = std::function<void(Bytes)>;
    using Producer = std::function<void(OutputStream&)>;

    static void run(const Producer& produce, Drain drain) {
        OutputStream stream(std::move(drain));
        produce(stream);
        stream.drain_(stream.buffer_);
    }

    OutputStream& operator<<(Bytes bytes) {
        constexpr size_t piece = size_t{64} << 10;
        if (buffer_.size() + bytes.size() < piece) {
            buffer_ += bytes;
            return *this;
        }
        drain_(buffer_);
        drain_(bytes);
        buffer_.clear();
        return *this;
    }

private:
    explicit OutputStream(Drain drain) : drain_(std::move(drain)) {}

    Drain drain_;
    std::string buffer_;
};

}  // namespace kprof
