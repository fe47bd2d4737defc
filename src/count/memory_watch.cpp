#include "count/memory_watch.hpp"

#include <fmt/format.h>

#include "base/procfs.hpp"

namespace kprof::count {

MemoryWatch::MemoryWatch(std::string proc, const std::vector<i32>& pids) : proc_(std::move(proc)) {
    for (const i32 pid : pids)
        first_marks_[pid] = ProcessStatus(fmt::format("{}/{}", proc_, pid)).number("VmHWM").value_or(0);
    look();
}

void MemoryWatch::look() {
    for (const auto& [pid, first_mark] : first_marks_) {
        const ProcessStatus status(fmt::format("{}/{}", proc_, pid));
        const auto kibibytes = status.number("VmHWM") > first_mark ? status.number("VmHWM") : status.number("VmRSS");
        if (kibibytes) peak_ = std::max(peak_.value_or(0), *kibibytes * 1024);
    }
}

}  // namespace kprof::count
