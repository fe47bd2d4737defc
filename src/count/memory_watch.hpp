#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/types.hpp"

namespace kprof::count {

/// The peak resident size that the largest of some running processes reaches from now on. The kernel's own mark is of
/// their whole lives, so it tells only once it has risen; until then their sizes are looked at.
class MemoryWatch {
public:
    MemoryWatch(std::string proc, const std::vector<i32>& pids);

    void look();
    /// In bytes.
    [[nodiscard]] std::optional<u64> peak() const { return peak_; }

private:
    std::string proc_;
    std::map<i32, u64> first_marks_;
    std::optional<u64> peak_;
};

}  // namespace kprof::count
