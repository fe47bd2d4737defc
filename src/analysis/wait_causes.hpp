#pragma once

#include <string_view>
#include <vector>

#include "profile/profile.hpp"

namespace kprof::analysis {

/// What a blocked thread waits for. Where a stack has signs of several, the first of them holds.
enum class WaitCause : u8 { child, thread, lock, futex, sleep, disk, pipe, socket, descriptors, unknown };

struct WaitText {
    /// For JSON.
    std::string_view key;
    /// Follows "waits".
    std::string_view phrase;
};
const WaitText& text_of(WaitCause cause);

/// For each stack, by the functions of the kernel and the C library in it.
std::vector<WaitCause> wait_causes(const Profile& profile);

}  // namespace kprof::analysis
