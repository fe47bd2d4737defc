#include "probes/cost.hpp"

#include <sched.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "probes/exits.hpp"
#include "probes/probes.hpp"

namespace kprof::probes {
namespace {

constexpr size_t trial_calls = 61;

[[gnu::noinline]] void do_nothing() { [[maybe_unused]] const volatile int something = 0; }

void ask_for_parent() { syscall(SYS_getppid); }

Sites sites_of_own_function(const SystemRoots& roots) {
    Sites sites;
    const auto file = binary::ElfFile::open(roots.proc + "/self/exe");
    if (!file) return sites;
    binary::Binary own(file, nullptr);
    const u64 bias = getauxval(AT_ENTRY) - file->entry().value;
    if (const auto function = own.function_at({reinterpret_cast<uintptr_t>(&do_nothing) - bias}))
        add_user_function(sites, own, *function);
    return sites;
}

struct StayOnCpu {
    u32 cpu = static_cast<u32>(sched_getcpu());
    std::vector<cpu_set_t> allowed = std::vector<cpu_set_t>(8);

    StayOnCpu() {
        std::vector<cpu_set_t> one(allowed.size());
        CPU_SET_S(cpu, size(), one.data());
        sched_getaffinity(0, size(), allowed.data());
        sched_setaffinity(0, size(), one.data());
    }
    StayOnCpu(const StayOnCpu&) = delete;
    StayOnCpu& operator=(const StayOnCpu&) = delete;
    ~StayOnCpu() { sched_setaffinity(0, size(), allowed.data()); }

    [[nodiscard]] size_t size() const { return allowed.size() * sizeof(cpu_set_t); }
};

u64 median_of(std::vector<u64> times) {
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

u64 usual_time_of(void (*function)()) {
    // Or the compiler would know that it does nothing.
    void (*const volatile call)() = function;
    std::vector<u64> times(trial_calls);
    for (u64& time : times) {
        const u64 start = monotonic_time();
        call();
        time = monotonic_time() - start;
    }
    return median_of(times);
}

std::string measure(const Sites& sites, void (*call)(), events::Plan plan, const SystemRoots& roots) {
    if (sites.functions.empty()) return "";
    const u64 without = usual_time_of(call);
    std::erase_if(plan.events, [](const events::EventSpec& spec) {
        return spec.role != events::Role::timing && spec.role != events::Role::timed_stacks;
    });
    plan.ring_pages = 1024;
    const Probes probes(sites, roots, true);
    const StayOnCpu here;
    events::EventSet events(plan, {.cpus = {here.cpu}});
    probes.connect(events);
    events.enable();
    const u64 with = usual_time_of(call);
    events.disable();

    std::vector<u64> entries;
    std::vector<u64> returns;
    events.drain({[&](Bytes bytes, events::Role) {
        const events::Record record = events.decoder().decode(bytes);
        const auto* sample = std::get_if<events::SampleRecord>(&record);
        if (sample == nullptr || sample->task.tid != gettid()) return nullptr;
        const Hit hit = Hit::in(sample->raw);
        sites.sites[hit.site].ends_calls() ? returns.push_back(hit.time)
                                           : entries.push_back(events.decoder().time(bytes));
        return nullptr;
    }});
    std::vector<u64> inside;
    for (const u64 end : returns) {
        const auto after = std::upper_bound(entries.begin(), entries.end(), end);
        if (after != entries.begin()) inside.push_back(end - *std::prev(after));
    }
    if (inside.empty()) return "";
    return fmt::format("{} for each call of {} function, of which {} is in that call's own time",
                       format_duration(static_cast<double>(with - std::min(with, without))),
                       sites.functions.front().is_in_kernel ? "a kernel" : "a user",
                       format_duration(static_cast<double>(median_of(inside))));
}

}  // namespace

std::string measure_cost(const Sites& sites, const events::Plan& plan, const SystemRoots& roots) {
    const auto has = [&sites](bool in_kernel) {
        return std::any_of(sites.functions.begin(), sites.functions.end(),
                           [in_kernel](const TimedFunction& function) { return function.is_in_kernel == in_kernel; });
    };
    std::vector<std::string> costs;
    if (has(true)) costs.push_back(measure(*sites.getppid, ask_for_parent, plan, roots));
    if (has(false)) costs.push_back(measure(sites_of_own_function(roots), do_nothing, plan, roots));
    std::erase(costs, "");
    return join(costs, ", and ");
}

}  // namespace kprof::probes
