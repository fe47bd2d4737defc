#pragma once

#include <string>
#include <vector>

#include "base/system_roots.hpp"

namespace kprof::doctor {

struct Finding {
    std::string subject;
    bool available = false;
    /// For what isn't available, the cause and the command that lifts the limit.
    std::string note;
};

/// What this user can record here, found by asking the kernel rather than by reading its settings.
std::vector<Finding> diagnose(const SystemRoots& roots = {});

}  // namespace kprof::doctor
