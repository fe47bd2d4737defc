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

    /// The mapping is a control page and then the data.
    explicit Ring(Mapping mapping) : mapping_(std::make_shared<Mapping>(std::move(mapping))) {}
    /// `pages` is a power of two. Nothing, with errno set, on failure.
    static std::optional<Ring> map(const Descriptor& event, size_t pages);

    /// Hands over each waiting record, and frees all but a third of the ring at most, which loans may hold.
    /// Returns whether a small record may have found no room since the last time.
    bool drain(const Consume& consume, const Recall& recall);
    /// Whether it may have been too full for a record, with none drained since that would have told of the loss.
    [[nodiscard]] bool may_owe_loss() const { return full_at_ && next_ <= *full_at_; }

private:
    struct Lent {
        u64 position = 0;
        std::weak_ptr<StackLoan> loan;
    };

    /// Returns the position up to which the kernel may write again.
    u64 end_loans_before(u64 position, const Recall& recall);

    std::shared_ptr<Mapping> mapping_;
    u64 next_ = 0;
    std::optional<u64> full_at_;
    std::deque<Lent> lent_;
    std::string straddling_;
};

}  // namespace kprof::events
