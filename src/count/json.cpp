#include "render/json.hpp"

#include "count/output.hpp"
#include "count/ratios.hpp"
#include "diff/statistics.hpp"

namespace kprof::count {
namespace {

using render::Json;
using render::json_number;

Json spread_json(const Series& series) {
    if (series.empty()) return {};
    const auto [least, most] = std::minmax_element(series.begin(), series.end());
    return {{"mean", json_number(diff::mean(series))},
            {"stddev", json_number(std::sqrt(diff::variance(series)))},
            {"min", json_number(*least)},
            {"max", json_number(*most)}};
}

Json counter_json(const Counter& counter, const Counts& counts) {
    constexpr std::array states{"counted", "not supported", "not permitted", "not counted"};
    const bool is_counted = counter.obstacle == Obstacle::none;
    Json entry{{"event", counter.spec.name}, {"mean", nullptr}, {"stddev", nullptr}};
    if (is_counted) entry.update(spread_json(counter.counts));
    entry["running_percent"] = json_number(is_counted ? counter.running_percent() : 0);
    entry["state"] = counter.is_accounted ? "accounted" : states.at(static_cast<size_t>(counter.obstacle));
    if (counter.spec.group != 0) entry["group"] = counter.spec.group;
    if (!counter.reason.cause.empty()) entry["reason"] = counter.reason.sentence();
    if (!is_counted) return entry;
    entry["scaled"] = counter.is_scaled;
    entry["lacks_kernel"] = counter.lacks_kernel;
    if (const auto ratio = ratio_of(counter, counts)) entry[ratio->key] = json_number(ratio->value);
    return entry;
}

}  // namespace

std::string counts_json(const Counts& counts) {
    Json result{{"schema", render::schema_version},       {"target", counts.target},
                {"runs", counts.elapsed.size()},          {"status", counts.status},
                {"elapsed", spread_json(counts.elapsed)}, {"cpu", spread_json(counts.cpu)},
                {"user", spread_json(counts.user)},       {"system", spread_json(counts.system)},
                {"memory", spread_json(counts.memory)},   {"counters", Json::array()}};
    if (!counts.memory.empty()) result["memory"]["is_bound"] = counts.memory_is_bound;
    for (const Counter& counter : counts.counters) result["counters"].push_back(counter_json(counter, counts));
    render::add_warnings(result, counts.warnings);
    return render::dump(result);
}

}  // namespace kprof::count
