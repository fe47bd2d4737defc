#pragma once

#include <memory>
#include <optional>

#include "base/diagnostics.hpp"
#include "events/event_set.hpp"

namespace kprof::python {

/// The BPF program that sends a thread's Python frames ahead of each sample. Loading it is slow, so the events start
/// with a dispatcher of a few instructions, which their copies in new processes inherit, and which calls the walker
/// once there is one. Any thread may use it.
class Walker {
public:
    /// Gives the walker the events for as long as it lives, which must not be longer than they do.
    class Connection {
    public:
        /// `walker` may be null.
        Connection(Walker* walker, const events::EventSet& events) : walker_(walker), events_(events) { renew(); }
        Connection(const Connection&) = delete;
        Connection& operator=(const Connection&) = delete;
        ~Connection() {
            if (walker_ != nullptr) walker_->connect({});
        }

        /// For after CPUs have got new events.
        void renew() {
            if (walker_ != nullptr) walker_->connect(events_.taps());
        }

    private:
        Walker* walker_;
        const events::EventSet& events_;
    };

    Walker();
    Walker(const Walker&) = delete;
    Walker& operator=(const Walker&) = delete;
    ~Walker();

    /// Only the first call does anything.
    void load();
    /// Why there are no walks, as far as that is known before loading.
    [[nodiscard]] std::optional<Diagnostic> obstacle() const;
    /// The monotonic time from which samples have walks.
    [[nodiscard]] std::optional<u64> loaded_at() const;
    /// How many messages have found a ring full since the last call. The ring counts them among its lost samples.
    u64 take_overflows();

private:
    struct State;

    void connect(events::EventSet::Taps taps);

    std::unique_ptr<State> state_;
};

/// Adds the remedy that needs no walker.
inline Diagnostic with_way_around(const Diagnostic& obstacle) {
    return {obstacle.cause,
            obstacle.remedy + (obstacle.remedy.empty() ? "" : ", or ") + "run Python 3.12 or later with -X perf"};
}

extern const Bytes walker_object;

}  // namespace kprof::python
