#include "base/procfs.hpp"

#include <unistd.h>

#include "base/clock.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace kprof {

ProcessStatus::ProcessStatus(const std::string& folder) : text_(read_file(folder + "/status").value_or("")) {}

std::optional<u64> ProcessStatus::number(std::string_view key, int base) const {
    for (std::string_view line : split(text_, '\n')) {
        if (line.substr(0, line.find(':')) != key) continue;
        if (line.ends_with(" kB")) line.remove_suffix(3);
        return parse_unsigned(line.substr(line.find_last_of("\t ") + 1), base);
    }
    return std::nullopt;
}

std::optional<MapsEntry> parse_mapping(std::string_view line) {
    const auto range = split(next_word(line), '-');
    if (range.size() != 2) return std::nullopt;
    const bool executable = contains(next_word(line), "x");
    // gperftools puts a colon after the range.
    const auto hex = [](std::string_view word) {
        return parse_unsigned(word.substr(0, word.find(':')), 16).value_or(0);
    };
    MapsEntry entry{{hex(range[0])}, {hex(range[1])}, {hex(next_word(line))}};
    next_word(line);
    entry.executable = executable;
    entry.inode = parse_unsigned(next_word(line)).value_or(0);
    entry.path = line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
    for (size_t at = 0; (at = entry.path.find("\\012", at)) != std::string::npos;) entry.path.replace(at, 4, "\n");
    return entry;
}

u64 unix_start_of(const std::string& folder) {
    const std::string stat = read_file(folder + "/stat").value_or("");
    const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
    const auto ticks = fields.size() > 19 ? parse_unsigned(fields[19]) : std::nullopt;
    return ticks ? unix_time() - read_clock(CLOCK_BOOTTIME) + *ticks * (second / static_cast<u64>(sysconf(_SC_CLK_TCK)))
                 : 0;
}

bool is_in_pid_namespace(const std::string& proc) {
    // The kernel's PROC_PID_INIT_INO.
    constexpr u64 first_namespace = 0xeffffffc;
    struct stat status {};
    return stat((proc + "/self/ns/pid").c_str(), &status) == 0 && status.st_ino != first_namespace;
}

bool shows_own_pids(const std::string& proc) {
    return ProcessStatus(proc + "/self").number("Tgid") == static_cast<u64>(getpid());
}

}  // namespace kprof
