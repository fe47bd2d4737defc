#pragma once

#include <vector>

#include "profile/profile.hpp"

namespace kprof {

/// By function: whether it is one of Python's, be it only by the name that `python -X perf` gives it.
std::vector<bool> python_functions(const Profile& profile);

/// By function: whether it is in an interpreter that ran Python frames.
std::vector<bool> interpreter_functions(const Profile& profile);

/// By stack: its innermost frame in one of those functions, or 0.
std::vector<FrameId> innermost_frames(const Profile& profile, const std::vector<bool>& functions);

/// Whether Python frames came without the native ones whose place they took, as they do from pprof.
bool lacks_hosts(const Profile& profile);

/// Gives the samples the stacks that they would have had without their Python frames. Throws if it lacks hosts.
void keep_native_frames(Profile& profile);

}  // namespace kprof
