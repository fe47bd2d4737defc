#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/system_roots.hpp"
#include "events/event_spec.hpp"

/// What sysfs and tracefs say about events.
namespace kprof::events {

struct CorePmu {
    std::string name;
    u32 type = 0;
    std::vector<u32> cpus;
};

/// Nothing if the kernel has no such PMU.
std::optional<u64> pmu_type(const SystemRoots& roots, const std::string& pmu);

/// The PMU of each kind of core; none unless there are several kinds.
std::vector<CorePmu> hybrid_pmus(const SystemRoots& roots);

/// Encodes perf's "pmu/terms/". The terms `period` and `freq` go to `spec`.
Encoding encode_pmu_terms(const SystemRoots& roots, const std::string& pmu, std::string_view terms, EventSpec& spec);

/// Each "pmu/event/" that sysfs names, with its terms.
std::vector<std::pair<std::string, std::string>> named_pmu_events(const SystemRoots& roots);

/// Empty if tracefs isn't mounted or can't be read.
std::string tracing_folder(const SystemRoots& roots);
/// `name` is "system:event".
std::optional<u64> tracepoint_id(const SystemRoots& roots, std::string_view name);
std::string tracepoint_format(const SystemRoots& roots, std::string name);
std::vector<std::string> tracepoint_names(const SystemRoots& roots);

std::vector<u32> online_cpus(const SystemRoots& roots);
/// Also those that are offline, and may come back.
std::vector<u32> present_cpus(const SystemRoots& roots);

}  // namespace kprof::events
