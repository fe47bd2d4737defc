#pragma once

#include <span>
#include <string_view>

namespace kprof::cli {

/// What to type instead of a verb that users of other profilers expect.
struct Habit {
    /// Separated by spaces.
    std::string_view verbs;
    std::string_view advice;
};

std::span<const Habit> habits();

}  // namespace kprof::cli
