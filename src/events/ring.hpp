#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "base/file.hpp"
#include "events/stack_loan.hpp"

namespace kprof::events {

/// The buffer through which the kernel delivers one CPU's records.
class Ring {
public:
    /// A record is valid only during the call, except for the part that the result borrows.
    using Consume = std::function<std::shared_ptr<StackLoan>(Bytes)>;
    /// Must move the loan's bytes out of the ring.
    using Recall = std::function<void(StackLoan&)>;

    /// The mapping is a control page and then the data. No sample is larger than `largest`.
    Ring(Mapping mapping, size_t largest)
        : mapping_(std::make_shared<Mapping>(std::move(mapping))), largest_(largest) {}
    /// `pages` is a power of two. Nothing, with errno set, on failure.
    static std::optional<Ring> map(const Descriptor& event, size_t pages, size_t largest);

    /// Hands over each waiting record, and frees all but a third of the ring at most, which loans may hold.
    /// Returns whether a small record may have found no room since the last time.
    bool drain(const Consume& consume, const Recall& recall);
    /// Whether it may have had no room for a sample since the last call, and has had no record that would tell of it.
    bool take_debt();

private:
    struct Lent {
        u64 position = 0;
        std::weak_ptr<StackLoan> loan;
    };

    /// Returns the position up to which the kernel may write again.
    u64 end_loans_before(u64 position, const Recall& recall);

    std::shared_ptr<Mapping> mapping_;
    size_t largest_;
    u64 next_ = 0;
    std::optional<u64> full_at_;
    std::deque<Lent> lent_;
    std::string straddling_;
};

}  // namespace kprof::events
