#include "count/plan.hpp"

#include "base/text.hpp"
#include "events/event_parser.hpp"
#include "events/permissions.hpp"

namespace kprof::count {
namespace {

using events::Access;

/// The two of a ratio are a group, so that they are counted at the same moments.
constexpr const char* usual_events =
    "context-switches,cpu-migrations,page-faults,major-faults,{cycles,instructions},{branches,branch-misses}";
constexpr const char* cache_events =
    "{cache-references,cache-misses},{L1-dcache-loads,L1-dcache-load-misses},{LLC-loads,LLC-load-misses}";

void forbid(Counter& counter, std::string cause) {
    counter.obstacle = Obstacle::not_permitted;
    counter.reason = {std::move(cause)};
}

std::vector<Counter> counters_for(const std::string& list, const record::Options& options) {
    const auto refusal = [&options](Access access) {
        const int error = events::try_access(access);
        return error == 0 ? "" : events::Permissions::read(options.roots).explain(access, error);
    };
    if (const std::string why = options.scope.is_per_cpu() ? refusal(Access::whole_system) : ""; !why.empty())
        fail("cannot count for the whole system: {}", why);
    const std::string of_user_space = refusal(Access::user_space);
    const std::string of_kernel = refusal(Access::kernel);
    if (!of_user_space.empty() && !options.scope.is_command()) fail("cannot count: {}", of_user_space);

    std::vector<Counter> counters;
    for (events::EventSpec& given : events::parse_events(list, options.roots)) {
        if (given.role != events::Role::sampling)
            fail("{} can't be counted; `kprof record --wall` records where the time off the CPU goes", given.name);
        Counter& counter = counters.emplace_back(Counter{std::move(given)});
        events::EventSpec& spec = counter.spec;
        const events::Encoding& encoding = spec.encodings.front();
        const bool needs_kernel = events::needs_kernel(spec);
        const bool wants_kernel = spec.kernel && options.request.kernel;
        spec.kernel = wants_kernel && of_kernel.empty();
        if (needs_kernel && !wants_kernel) {
            counter.obstacle = Obstacle::not_counted;
            counter.reason = {"it happens in the kernel, which was left out"};
        } else if (!of_user_space.empty() || (needs_kernel && !spec.kernel)) {
            forbid(counter, of_user_space.empty() ? of_kernel : of_user_space);
        } else if (wants_kernel && !spec.kernel && events::unit_of(encoding.type, encoding.config) != "nanoseconds") {
            counter.lacks_kernel = true;
            counter.reason = {of_kernel};
        }
    }
    return counters;
}

}  // namespace

std::vector<Counter> plan_counters(const record::Options& options, bool detailed) {
    std::vector<std::string> lists = options.request.events;
    if (lists.empty()) lists = {"task-clock", usual_events};
    // On whole CPUs a clock would only tell how many there are.
    if (options.request.events.empty() && options.scope.is_per_cpu()) lists.erase(lists.begin());
    if (detailed) lists.emplace_back(cache_events);
    return counters_for(join(lists, ","), options);
}

Counter clock_for(const record::Options& options) {
    return counters_for(options.scope.is_per_cpu() ? "cpu-clock" : "task-clock", options).front();
}

}  // namespace kprof::count
