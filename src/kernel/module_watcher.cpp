#include "kernel/module_watcher.hpp"

#include <fcntl.h>

#include "base/clock.hpp"

namespace kprof::kernel {

ModuleWatcher::ModuleWatcher(SystemRoots roots)
    : roots_(std::move(roots)),
      has_modules_(open_regular(roots_.proc + "/modules")),
      folder_(open((roots_.sys + "/module").c_str(), O_PATH | O_CLOEXEC)),
      event_count_(open_regular(roots_.sys + "/kernel/uevent_seqnum")) {
    poll();
}

/// Far cheaper than listing the modules: one part counts their arrivals and departures, the other their folders.
std::string ModuleWatcher::change_stamp() const {
    std::string events;
    append_from(event_count_, 0, 32, events);
    return events.empty() ? "" : events + std::to_string(folder_.status().st_nlink);
}

void ModuleWatcher::poll() {
    if (!has_modules_) return;
    const std::lock_guard lock(mutex_);
    const u64 before = monotonic_time();
    const std::string stamp = change_stamp();
    if (std::exchange(stamp_, stamp) != stamp || stamp.empty() || unsettled_) reconcile(before);
    for (ModuleLifetime& lifetime : lifetimes_) {
        if (!lifetime.gone) lifetime.last_seen = before;
    }
}

void ModuleWatcher::reconcile(u64 before) {
    std::vector<LoadedModule> present = list_modules(roots_);
    unsettled_ = std::any_of(present.begin(), present.end(),
                             [](const LoadedModule& module) { return module.loading || module.unloading; });
    for (ModuleLifetime& lifetime : lifetimes_) {
        if (lifetime.gone) continue;
        const auto same =
            std::find_if(present.begin(), present.end(), [&known = lifetime.module](const LoadedModule& module) {
                return module.name == known.name && module.base == known.base && module.instance == known.instance;
            });
        lifetime.gone = same == present.end();
        if (lifetime.gone) continue;
        if (same->loading) lifetime.last_seen_loading = before;
        // The folder of notes appears before its files.
        if (lifetime.module.loading && lifetime.module.build_id.empty()) inspect_module(lifetime.module, roots_);
        lifetime.module.loading = same->loading;
        present.erase(same);
    }
    const u64 seen = std::exchange(first_look_, false) ? 0 : monotonic_time();
    for (LoadedModule& module : present) {
        if (module.instance == 0 && (module.loading || module.unloading)) continue;
        inspect_module(module, roots_);
        lifetimes_.push_back({std::move(module), seen});
    }
}

void ModuleWatcher::update(std::vector<ModuleLifetime>& lifetimes) {
    const std::lock_guard lock(mutex_);
    for (size_t i = 0; i < lifetimes.size(); ++i) {
        lifetimes[i].module.build_id = lifetimes_[i].module.build_id;
        lifetimes[i].last_seen = lifetimes_[i].last_seen;
        lifetimes[i].last_seen_loading = lifetimes_[i].last_seen_loading;
        lifetimes[i].gone = lifetimes_[i].gone;
    }
    lifetimes.insert(lifetimes.end(), lifetimes_.begin() + static_cast<ptrdiff_t>(lifetimes.size()), lifetimes_.end());
}

}  // namespace kprof::kernel
