#pragma once

#include "base/system_roots.hpp"

namespace kprof {

/// As a rootless container is. Capabilities there count for nothing with the kernel's events.
bool is_in_user_namespace(const SystemRoots& roots = {});
/// Whether the kernel's settings are out of reach, so that no advice to use sudo or sysctl would help as it stands.
bool is_in_container(const SystemRoots& roots = {});

/// "run `sudo sysctl SETTINGS`", and where that has to be done.
std::string advise_sysctl(std::string_view settings, const SystemRoots& roots = {});

}  // namespace kprof
