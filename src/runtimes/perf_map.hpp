#pragma once

#include <memory>

#include "base/bytes.hpp"
#include "base/file.hpp"
#include "runtimes/announcement.hpp"

namespace kprof::runtimes {

/// Announces each line of `text`, with these times.
void read_map_lines(Bytes text, u64 after, u64 by, const Announce& announce);

/// Follows the /tmp/perf-PID.map of one process, which its runtime may add to or write afresh.
class PerfMap {
public:
    /// `folder` stands for /tmp, and `pid` is as the process sees it. `unix_start` is a time before it began, or 0.
    PerfMap(std::shared_ptr<Descriptor> folder, i32 pid, uid_t owner, u64 unix_start, bool is_live)
        : folder_(std::move(folder)), pid_(pid), owner_(owner), unix_start_(unix_start), is_live_(is_live) {}

    /// Announces the lines that have been finished since the last call.
    void read(const Announce& announce);
    /// For when no more will come: announces a last line that has no end, unless a full buffer was cut off there.
    void read_unfinished_line(const Announce& announce) const;

    [[nodiscard]] bool exists() const { return static_cast<bool>(file_); }
    /// As of the last reading.
    [[nodiscard]] u64 size() const { return static_cast<u64>(status_.st_size); }
    [[nodiscard]] bool ends_within_a_line() const { return size() > position_; }

private:
    /// Tells whether another file has taken the place of one that was open.
    bool reopen();
    [[nodiscard]] bool still_has_what_was_read(u64 size);

    std::shared_ptr<Descriptor> folder_;
    i32 pid_;
    uid_t owner_;
    u64 unix_start_;
    bool is_live_;

    Descriptor file_;
    /// As of the last reading.
    struct stat status_ {};
    u64 written_ = 0;
    /// What has been read.
    u64 position_ = 0;
    u64 checksum_ = 0;
    std::string tail_;
    u64 checked_at_ = 0;
};

}  // namespace kprof::runtimes
