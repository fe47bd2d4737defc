#pragma once

#include <optional>
#include <string>

#include "base/system_roots.hpp"
#include "base/types.hpp"

namespace kprof::events {

/// Each is more than the one before.
enum class Access { user_space, kernel, whole_system };

/// What limits this process's use of perf_event_open.
struct Permissions {
    /// Nothing if the kernel has no perf events.
    std::optional<int> paranoid;
    bool privileged = false;
    bool seccomp = false;

    static Permissions read(const SystemRoots& roots = {});

    /// The cause of a refusal with this errno, and the command that lifts it.
    [[nodiscard]] std::string explain(Access wanted, int error) const;
};

/// 0 if the kernel grants the access, else its errno. Samples nothing.
int try_access(Access access);

std::string locked_memory_remedy();

}  // namespace kprof::events
