#pragma once

#include <memory>
#include <mutex>

#include "base/bytes.hpp"

namespace kprof::events {

/// A sample's copy of its stack, read where the kernel put it: copying it out would cost more than unwinding it.
/// If the ring needs the room first, the thread that drains it moves the bytes, without waiting for their reader.
class StackLoan {
public:
    /// `filled` says that the stack went on beyond the copy, or may have.
    StackLoan(Bytes bytes, bool filled) : bytes_(bytes), size_when_filled_(filled ? bytes.size() : Bytes::npos) {}

    /// Calls `use` with the bytes, and again if they were moved meanwhile, since it may then have seen anything.
    template <typename Use>
    void read(const Use& use) const {
        Bytes seen;
        for (Bytes now = bytes(); now.data() != seen.data(); now = bytes()) use(seen = now);
    }

    [[nodiscard]] Bytes bytes() const {
        const std::lock_guard lock(mutex_);
        return bytes_;
    }
    [[nodiscard]] bool is_filled() const { return bytes().size() == size_when_filled_; }

    /// These two are for the draining thread. A reader may still be in the old place, so that is kept mapped.
    void keep_mapped(std::shared_ptr<const void> ring) { ring_ = std::move(ring); }
    void move_to(Bytes copy, std::shared_ptr<const void> owner) {
        const std::lock_guard lock(mutex_);
        bytes_ = copy;
        owner_ = std::move(owner);
    }

private:
    mutable std::mutex mutex_;
    Bytes bytes_;
    const size_t size_when_filled_;
    std::shared_ptr<const void> ring_;
    std::shared_ptr<const void> owner_;
};

}  // namespace kprof::events
