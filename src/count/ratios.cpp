#include "count/ratios.hpp"

#include <cmath>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "diff/statistics.hpp"
#include "events/generic_events.hpp"

namespace kprof::count {
namespace {

/// The same however it was spelled.
std::string plain_name(const Counter& counter) {
    const events::Encoding& encoding = counter.spec.encodings.front();
    return events::name_of_event(encoding.type, encoding.config);
}

/// The event that this one is a part of, or is measured by.
std::string base_of(const std::string& name) {
    if (name == "instructions" || name.starts_with("stalled-cycles")) return "cycles";
    if (name == "branch-misses") return "branches";
    if (name == "cache-misses") return "cache-references";
    if (name.ends_with("-prefetch-misses")) return name.substr(0, name.rfind('-')) + "es";
    return name.ends_with("-misses") ? name.substr(0, name.rfind('-')) + 's' : "";
}

/// It must count in the same modes. One of the same group was counted at the same moments, and is preferred.
const Counter* find_base(const Counter& counter, const Counts& counts, const std::string& name) {
    const Counter* found = nullptr;
    for (const Counter& other : counts.counters) {
        const bool fits = plain_name(other) == name && other.spec.user == counter.spec.user &&
                          other.spec.kernel == counter.spec.kernel && !other.counts.empty() &&
                          diff::mean(other.counts) > 0;
        if (fits && (found == nullptr || other.spec.group == counter.spec.group)) found = &other;
    }
    return found;
}

}  // namespace

std::optional<Ratio> ratio_of(const Counter& counter, const Counts& counts) {
    const std::string name = plain_name(counter);
    const double count = diff::mean(counter.counts);
    if (const Counter* base = find_base(counter, counts, base_of(name))) {
        const double ratio = count / diff::mean(base->counts);
        if (name == "instructions") return Ratio{ratio, "per_cycle", fmt::format("{:.2f} a cycle", ratio)};
        return Ratio{100 * ratio, "percent", fmt::format("{:.2f}% of {}", 100 * ratio, base->spec.name)};
    }
    const double cpu = diff::mean(counts.cpu);
    if (cpu <= 0 || name.ends_with("-clock")) return std::nullopt;
    // Some CPUs go on counting them when idle, and the time is only that in which they were busy.
    if (name == "cycles" && counts.is_of_whole_cpus) return std::nullopt;
    // Cycles of one mode over the time in both are no clock rate.
    if (name == "cycles" && counter.spec.user && counter.spec.kernel)
        return Ratio{count / cpu, "ghz", fmt::format("{:.2f} GHz", count / cpu)};
    const double rate = count / cpu * second;
    const std::string shown = rate >= 1e7   ? format_count(std::round(rate / 1e6)) + " million"
                              : rate >= 100 ? format_count(std::round(rate))
                                            : fmt::format("{:.1f}", rate);
    return Ratio{rate, "per_cpu_second", count > 0 ? shown + " a CPU second" : ""};
}

}  // namespace kprof::count
