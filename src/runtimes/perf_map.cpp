#include "runtimes/perf_map.hpp"

#include <fcntl.h>
#include <zlib.h>

#include "base/clock.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace kprof::runtimes {
namespace {

/// File times lag behind the clock by up to a tick.
constexpr u64 tick = 10 * millisecond;
constexpr size_t map_piece = size_t{4} << 20;
constexpr size_t stdio_buffer = 4096;

u64 add_to_checksum(u64 sum, Bytes bytes) {
    return crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace

void read_map_lines(Bytes text, u64 after, u64 by, const Announce& announce) {
    while (!text.empty()) {
        std::string_view line = next_line(text);
        const auto start = parse_unsigned(next_word(line), 16);
        const auto size = parse_unsigned(next_word(line), 16);
        if (start && size) announce({*start, *size, std::string(trim(line)), after, by});
    }
}

bool PerfMap::reopen() {
    const std::string name = fmt::format("perf-{}.map", pid_);
    struct stat status {};
    if (fstatat(folder_->get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return false;
    if (file_ && status.st_ino == status_.st_ino) return false;
    Descriptor file = open_regular(folder_->path() + "/" + name, Links::refuse);
    if (!file) return false;
    // Anyone can write to /tmp, and an earlier process with this pid may have left its map.
    status = file.status();
    if ((status.st_uid != 0 && status.st_uid != owner_) || nanoseconds(status.st_mtim) + 2 * tick < unix_start_)
        return false;
    return static_cast<bool>(std::exchange(file_, std::move(file)));
}

bool PerfMap::still_has_what_was_read(u64 size) {
    if (size < position_ || read_at(file_, position_ - tail_.size(), tail_.size()) != tail_) return false;
    // Checking all of it takes about a nanosecond a byte, and may take a hundredth of the time.
    if (size > position_ && monotonic_time() - checked_at_ < position_ * 100) return true;
    checked_at_ = monotonic_time();
    u64 sum = 0;
    for (u64 done = 0; done < position_; done += map_piece)
        sum = add_to_checksum(sum, read_at(file_, done, std::min<u64>(map_piece, position_ - done)));
    return sum == checksum_;
}

void PerfMap::read(const Announce& announce) {
    const bool replaced = reopen();
    if (!file_) return;
    const struct stat status = file_.status();
    const bool same = status.st_size == status_.st_size && nanoseconds(status.st_mtim) == nanoseconds(status_.st_mtim);
    if (same && !replaced) return;
    status_ = status;
    const auto size = std::min(static_cast<u64>(status.st_size), limits::inflated_bytes);
    const u64 unix_now = unix_time();
    const u64 now = monotonic_time();
    const u64 age = std::min(now, unix_now - std::min(unix_now, nanoseconds(status.st_mtim) + tick));
    const u64 after = written_;
    const u64 by = is_live_ ? std::max(now - age, after + 1) : never;
    if (is_live_) written_ = by;

    if (replaced || !still_has_what_was_read(size)) {
        announce({.after = after, .by = by, .starts_afresh = true});
        position_ = checksum_ = 0;
        tail_.clear();
    }
    while (position_ < size) {
        const std::string bytes = read_at(file_, position_, std::min<u64>(map_piece, size - position_));
        const Bytes lines = Bytes(bytes).substr(0, bytes.rfind('\n') + 1);
        if (lines.empty()) break;
        read_map_lines(lines, after, by, announce);
        position_ += lines.size();
        checksum_ = add_to_checksum(checksum_, lines);
        tail_ = lines.substr(lines.size() - std::min(lines.size(), stdio_buffer));
    }
}

void PerfMap::read_unfinished_line(const Announce& announce) const {
    if (ends_within_a_line() && size() % stdio_buffer != 0 && size() - position_ < limits::name_bytes)
        read_map_lines(read_at(file_, position_, size() - position_), 0, is_live_ ? written_ : never, announce);
}

}  // namespace kprof::runtimes
