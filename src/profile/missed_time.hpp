#pragma once

#include "profile/profile.hpp"

namespace kprof {

/// The sum of the runs' accounts, if any has one.
std::optional<Account> whole_account(const Profile& profile);

/// Warnings for what that shows beyond noise and was not asked for, and for a command that mostly slept.
Diagnostics missed_time(const Profile& profile);

/// A warning for the events that were scaled, and one for those that never had a hardware counter.
Diagnostics shared_counters(const Profile& profile);

}  // namespace kprof
