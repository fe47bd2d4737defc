#pragma once

#include <string>

#include "record/workload.hpp"

namespace kprof::record {

/// Keeps a command off the terminal: it reads nothing from there, and the end of what it would write is kept.
class OutputTail {
public:
    OutputTail();

    /// Streams that lead elsewhere are left alone.
    [[nodiscard]] Workload::Streams streams() const;
    /// Takes what has been written, so that the command isn't held up. Returns whether there was anything.
    bool drain();

    [[nodiscard]] const std::string& text() const { return text_; }
    [[nodiscard]] u64 bytes_dropped() const { return dropped_; }

private:
    Descriptor nothing_;
    Descriptor reader_;
    Descriptor writer_;
    std::string text_;
    u64 dropped_ = 0;
};

}  // namespace kprof::record
