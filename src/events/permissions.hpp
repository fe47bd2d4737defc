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
    bool may_lock_memory = false;
    bool may_read_log = false;
    bool seccomp = false;
    bool in_container = false;
    /// Capabilities within a user namespace don't count, so a rootless container can be given none.
    bool in_user_namespace = false;

    static Permissions read(const SystemRoots& roots = {});

    /// The cause of a refusal with this errno, and the command that lifts it.
    [[nodiscard]] std::string explain(Access wanted, int error) const;
    /// How to start the container so that it has the capabilities, as Docker names them. Empty unless that would help.
    [[nodiscard]] std::string advise_capabilities(std::initializer_list<std::string_view> names) const;
};

/// 0 if the kernel grants the access, else its errno. Samples nothing.
int try_access(Access access);

std::string locked_memory_remedy();
/// For a kallsyms that shows only zeros.
std::string hidden_symbols_remedy(const SystemRoots& roots = {});

}  // namespace kprof::events
