#include "record/output_tail.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

namespace kprof::record {
namespace {

constexpr size_t kept_output = size_t{64} << 10;
constexpr int pipe_size = 1 << 20;

}  // namespace

OutputTail::OutputTail() : nothing_(open("/dev/null", O_RDONLY | O_CLOEXEC)) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("cannot take the command's output: {}", describe_errno());
    reader_ = Descriptor(ends[0]);
    writer_ = Descriptor(ends[1]);
    fcntl(reader_.get(), F_SETFL, O_NONBLOCK);
    fcntl(reader_.get(), F_SETPIPE_SZ, pipe_size);
}

Workload::Streams OutputTail::streams() const {
    const auto in_place_of = [](int stream, const Descriptor& other) { return isatty(stream) != 0 ? other.get() : -1; };
    return {in_place_of(STDIN_FILENO, nothing_), in_place_of(STDOUT_FILENO, writer_),
            in_place_of(STDERR_FILENO, writer_)};
}

bool OutputTail::drain() {
    std::array<char, kept_output> piece;
    // No more than the pipe holds, since a command that never pauses would keep the rings waiting.
    size_t taken = 0;
    while (taken < pipe_size) {
        const ssize_t size = read(reader_.get(), piece.data(), piece.size());
        if (size <= 0) break;
        text_.append(piece.data(), static_cast<size_t>(size));
        taken += static_cast<size_t>(size);
    }
    const size_t excess = text_.size() - std::min(text_.size(), kept_output);
    dropped_ += excess;
    text_.erase(0, excess);
    return taken != 0;
}

}  // namespace kprof::record
