#pragma once

#include <atomic>
#include <mutex>

#include "base/file.hpp"
#include "record/live_recording.hpp"

namespace kprof::tui {

/// Between a live recording and the thread that shows it, so that a slow terminal never holds the recording up.
class Feed {
public:
    struct News {
        /// Only the latest is kept.
        std::optional<record::Snapshot> snapshot;
        size_t skipped = 0;
        /// Why no more will come; empty while they do.
        std::string ending;
        bool is_dismissed = false;
    };

    Feed();

    // For the recording's side.
    void deliver(record::Snapshot snapshot);
    void end(std::string reason);
    /// Tells the other side to stop at once.
    void dismiss();
    /// The end of what the command has written.
    void set_output(const std::string& text);
    bool take_zero_request() { return wants_zero_.exchange(false); }

    // For the other.
    /// It can be read when there is news.
    [[nodiscard]] int descriptor() const { return signal_.get(); }
    /// While frozen, a snapshot is left waiting.
    News take(bool is_frozen = false);
    [[nodiscard]] std::optional<std::string> output();
    void ask_for_zero() { wants_zero_ = true; }

private:
    Descriptor signal_;
    std::mutex mutex_;
    News news_;
    std::optional<std::string> output_;
    std::atomic<bool> wants_zero_ = false;
};

}  // namespace kprof::tui
