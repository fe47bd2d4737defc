#pragma once

#include "profile/profile.hpp"

namespace kprof {

/// The sum of the runs' accounts, if any has one.
std::optional<Account> whole_account(const Profile& profile);

/// Warnings for what that shows beyond noise and was not asked for, and for a command that mostly slept.
Diagnostics missed_time(const Profile& profile);

}  // namespace kprof
