#pragma once

#include <mutex>

#include "kernel/modules.hpp"

namespace kprof::kernel {

/// A module for as long as it was seen to be loaded, in monotonic time.
struct ModuleLifetime {
    LoadedModule module;
    u64 first_seen = 0;
    u64 last_seen = 0;
    /// Its init code is freed after this, and the addresses go to others.
    u64 last_seen_loading = 0;
    bool gone = false;
};

/// Watches modules come and go, since no perf record tells. A module is credited only with the time between two
/// sightings of it, so code that takes over its addresses is never mistaken for it.
class ModuleWatcher {
public:
    explicit ModuleWatcher(SystemRoots roots);

    /// Looks now, from any thread. The modules that were there from the start count as seen at time 0.
    void poll();
    /// Brings `lifetimes` up to the last look. Entries keep their positions.
    void update(std::vector<ModuleLifetime>& lifetimes);

private:
    void reconcile(u64 before);
    [[nodiscard]] std::string change_stamp() const;

    SystemRoots roots_;
    bool has_modules_;
    /// Kept open, since finding them again would be most of a look.
    Descriptor folder_;
    Descriptor event_count_;
    std::mutex mutex_;
    std::vector<ModuleLifetime> lifetimes_;
    std::string stamp_;
    bool unsettled_ = true;
    bool first_look_ = true;
};

}  // namespace kprof::kernel
