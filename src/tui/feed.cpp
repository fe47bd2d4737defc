#include "tui/feed.hpp"

#include <sys/eventfd.h>

namespace kprof::tui {

Feed::Feed() : signal_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!signal_) fail("cannot start the live view: {}", describe_errno());
}

void Feed::deliver(record::Snapshot snapshot) {
    const std::lock_guard lock(mutex_);
    if (news_.snapshot) ++news_.skipped;
    news_.snapshot = std::move(snapshot);
    eventfd_write(signal_.get(), 1);
}

void Feed::end(std::string reason) {
    const std::lock_guard lock(mutex_);
    news_.ending = std::move(reason);
    eventfd_write(signal_.get(), 1);
}

void Feed::dismiss() {
    const std::lock_guard lock(mutex_);
    news_.is_dismissed = true;
    eventfd_write(signal_.get(), 1);
}

void Feed::set_output(const std::string& text) {
    const std::lock_guard lock(mutex_);
    output_ = text;
}

std::optional<std::string> Feed::output() {
    const std::lock_guard lock(mutex_);
    return output_;
}

Feed::News Feed::take(bool is_frozen) {
    const std::lock_guard lock(mutex_);
    eventfd_t count = 0;
    eventfd_read(signal_.get(), &count);
    News taken{.ending = news_.ending, .is_dismissed = news_.is_dismissed};
    if (is_frozen) return taken;
    taken.snapshot.swap(news_.snapshot);
    taken.skipped = std::exchange(news_.skipped, 0);
    return taken;
}

}  // namespace kprof::tui
