#include "record/run_accounts.hpp"

#include "base/text.hpp"

namespace kprof::record {

Readings Readings::since(const Readings& earlier) const {
    Readings growth = *this;
    const auto take_off = [](u64& figure, u64 before) { figure -= std::min(figure, before); };
    using Totals = events::EventSet::Totals;
    for (size_t event = 0; event < earlier.totals.size(); ++event) {
        for (const auto figure : {&Totals::count, &Totals::enabled, &Totals::running, &Totals::lost})
            take_off(growth.totals[event].*figure, earlier.totals[event].*figure);
    }
    for (auto& [place, time] : growth.times) {
        const auto before = earlier.times.find(place);
        if (before == earlier.times.end()) continue;
        take_off(time.wanted, before->second.wanted);
        take_off(time.running, before->second.running);
    }
    return growth;
}

void RunAccounts::begin(const Run& run) {
    profile_.runs.push_back(run);
    losses_of_earlier_runs_ = profile_.losses;
}

void RunAccounts::close(Run run, const Readings& readings, Evidence evidence) {
    const auto& [totals, times] = readings;
    const std::vector<Event>& all = profile_.events;
    const auto timer = std::find_if(all.begin(), all.end(), std::mem_fn(&Event::follows_cpu_time));
    const auto chosen = static_cast<size_t>(timer != all.end() ? timer - all.begin() : 0);
    evidence.counter = totals[chosen];
    evidence.samples = collector_.counts().events[chosen];
    for (const auto& [place, time] : times)
        evidence.time_without_counter += place.first == chosen ? time.wanted - std::min(time.wanted, time.running) : 0;
    evidence.kernel_is_refused = plan_.kernel_is_refused;
    const auto lost_since = [this](u64 Losses::*counter) {
        return profile_.losses.*counter - losses_of_earlier_runs_.*counter;
    };
    // The rings' count is of all events, and a timer's own may include periods that it skipped.
    const u64 in_rings = lost_since(&Losses::in_kernel);
    evidence.lost_samples = (plan_.counts_losses ? std::min(totals[chosen].lost, in_rings) : in_rings) +
                            lost_since(&Losses::dropped) + lost_since(&Losses::in_hardware);
    evidence.throttles = lost_since(&Losses::throttles);
    // The records don't say whose pauses they were.
    const auto sampled =
        std::count_if(all.begin(), all.end(), [](const Event& event) { return event.kind == EventKind::sampled; });
    evidence.throttled_time = collector_.take_throttled_time() / static_cast<u64>(std::max<ptrdiff_t>(sampled, 1));
    evidence.periods_begun = evidence.is_of_cpus ? 0 : collector_.periods_begun();
    run.account = reconcile(all[chosen], evidence);
    if (evidence.usage && evidence.is_whole_command) {
        run.system_time = evidence.usage->system_time;
        run.user_time = std::max(run.account->accounted, *run.system_time) - *run.system_time;
    }
    if (!run.is_mostly_absent()) run.absence = Run::Absence::unknown;
    run.time_by_threads = collector_.time_by_threads();
    if (run.manner != Run::Manner::for_waits && !run.lacks_waits) {
        for (size_t event = 0; event < totals.size(); ++event)
            sampled_switches_ += plan_.events[event].role == events::Role::off_cpu ? totals[event].count : 0;
        cpu_time_ += run.account->accounted;
    }
    profile_.runs.back() = std::move(run);
    for (size_t event = 0; event < totals.size(); ++event) {
        const events::EventSpec& spec = plan_.events[event];
        if (takes_counter(spec) && totals[event].count == 0 && totals[event].running >= 50 * millisecond)
            profile_.warnings.add(fmt::format("{} had a hardware counter, and that counted nothing", all[event].name),
                                  "see in `kprof list` whether this processor has the event");
    }
}

void RunAccounts::warn_of_switches() {
    // What recording one switch costs, from fast machines to slow virtual ones.
    constexpr u64 least_cost = 2;
    constexpr u64 most_cost = 10;
    if (sampled_switches_ < 2000 || cpu_time_ / sampled_switches_ > 10 * most_cost * microsecond) return;
    const auto switches = static_cast<double>(sampled_switches_);
    profile_.warnings.add(
        fmt::format("threads were switched {} times, once in {} of CPU time, and recording a switch takes {} to {} us, "
                    "so the run was slower than it would be, and its kernel time and short waits are overstated",
                    format_count(switches), format_duration(static_cast<double>(cpu_time_) / switches), least_cost,
                    most_cost),
        profile_.is_from_diff() ? "" : "take CPU time from a recording without --off-cpu or --wall");
}

}  // namespace kprof::record
