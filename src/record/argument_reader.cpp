#include "record/argument_reader.hpp"

#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/file.hpp"
#include "base/limits.hpp"

namespace kprof::record {
namespace {

constexpr size_t most_bytes = limits::arguments - 2;

/// Nothing if the process is gone; empty if it has no memory, or no arguments yet.
std::optional<std::string> read_command_line(const std::string& proc, i32 pid) {
    const Descriptor file = open_regular(fmt::format("{}/{}/cmdline", proc, pid));
    if (!file) return std::nullopt;
    std::string line = read_at(file, 0, most_bytes + 1);
    if (line.size() > most_bytes) line.replace(most_bytes, 1, std::string_view("\0[cut]", 6));
    // A program that writes a title over its arguments pads it.
    if (const size_t end = line.find('\0');
        line.find(' ') < end && line.find_first_not_of('\0', end) == std::string::npos && end + 8 < line.size())
        line.resize(end + 1);
    return line;
}

Arguments words_of(std::string_view line) {
    Arguments::Words words;
    while (!line.empty()) {
        words.emplace_back(line.substr(0, line.find('\0')));
        line.remove_prefix(std::min(line.size(), words.back().size() + 1));
    }
    return words.empty() ? Arguments() : Arguments(std::move(words));
}

}  // namespace

void ArgumentReader::note_exec(i32 pid, u64 time) {
    // procfs shows only the last.
    if (Exec& exec = unread_[pid]; time > exec.time) exec = {time, monotonic_time()};
}

void ArgumentReader::look() {
    std::erase_if(unread_, [this](const auto& entry) {
        const auto& [pid, exec] = entry;
        const std::optional<std::string> line = read_command_line(proc_, pid);
        if (!line || line->empty()) return !line || monotonic_time() > exec.noted_at + second;
        const std::lock_guard lock(mutex_);
        known_[{pid, exec.time}] = words_of(*line);
        return true;
    });
}

Arguments ArgumentReader::of(i32 pid, u64 time) {
    const std::lock_guard lock(mutex_);
    const auto [entry, is_new] = known_.try_emplace({pid, time});
    if (is_new && time == 0) entry->second = words_of(read_command_line(proc_, pid).value_or(""));
    return entry->second;
}

}  // namespace kprof::record
