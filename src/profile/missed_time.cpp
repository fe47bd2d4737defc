#include "profile/missed_time.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace kprof {
namespace {

/// The others were asked for, or have a warning of their own.
constexpr std::array surprises{Gap::privileged, Gap::earlier_children, Gap::short_tasks,   Gap::switching,
                               Gap::interrupts, Gap::shared_counter,   Gap::returned_cpus, Gap::unexplained};

class Adviser {
public:
    Adviser(const Profile& profile, Account account)
        : profile_(profile), account_(std::move(account)), is_from_diff_(profile.is_from_diff()) {
        // That has its own warning, except in traces from before weights were scaled.
        if (std::any_of(profile.events.begin(), profile.events.end(), std::mem_fn(&Event::is_scaled)))
            account_[Gap::shared_counter] = 0;
    }

    void add_gaps(Diagnostics& found) const {
        const auto whole = static_cast<double>(account_.accounted);
        double missed = 0;
        for (const Gap gap : surprises) missed += static_cast<double>(account_[gap]);
        if (missed < whole / 40 || missed <= static_cast<double>(account_.noise)) return;
        std::vector<std::string> causes;
        std::string remedies;
        for (const Gap gap : account_.largest_first()) {
            const auto time = static_cast<double>(account_[gap]);
            const bool is_worth_a_word = causes.empty() || time >= std::max(whole / 200, missed / 20);
            if (std::count(surprises.begin(), surprises.end(), gap) == 0 || !is_worth_a_word) continue;
            causes.push_back(fmt::format("{} {}", format_duration(time), account_.describe(gap)));
            const std::string advice = remedy(gap);
            if (contains(advice, remedies)) remedies = advice;
            if (!contains(remedies, advice)) remedies += "; " + advice;
        }
        found.add(fmt::format("sampling missed {:.0f}% of the {} of CPU time that the kernel accounted: {}",
                              100 * missed / whole, format_duration(whole), join(causes, ", and ")),
                  remedies);
    }

    void add_surplus(Diagnostics& found) const {
        const auto whole = static_cast<double>(account_.accounted);
        const double surplus = static_cast<double>(account_.sampled) - whole;
        if (surplus > whole / 10 && surplus > static_cast<double>(account_.noise))
            found.add(
                fmt::format("the samples come to {} more than the {} of CPU time that the kernel accounted, since "
                            "their timer runs on while a hypervisor holds the CPU",
                            format_duration(surplus), format_duration(whole)));
    }

    void add_outliving(Diagnostics& found) const {
        if (const std::string names = account_.names(Gap::outliving); !names.empty())
            found.add(fmt::format("the command left processes running in the background ({}), and their time after "
                                  "its end is left out",
                                  names),
                      "have the command wait for them");
    }

    void add_sleep(Diagnostics& found) const {
        constexpr double least_time = 2e8;
        double elapsed = 0;
        double busy = 0;
        std::set<Run::Absence> absences;
        for (const Run& run : profile_.runs) {
            if (!run.account || !run.cpu_time() || run.manner != Run::Manner::alone) continue;
            elapsed += static_cast<double>(run.duration);
            busy += static_cast<double>(*run.cpu_time());
            if (run.is_mostly_absent()) absences.insert(run.absence);
        }
        if (profile_.has_event(EventKind::waiting) || elapsed < least_time || busy >= Run::least_presence * elapsed)
            return;
        const std::string figures =
            fmt::format("on a CPU for {} of its {}", format_duration(busy), format_duration(elapsed));
        if (absences == std::set{Run::Absence::waiting_for_cpu})
            return found.add("the command was kept waiting for a CPU, by a busy machine or a quota: " + figures);
        const bool has_slept = absences == std::set{Run::Absence::asleep};
        found.add(fmt::format("the command {}: {}", has_slept ? "was mostly asleep" : "was seldom running", figures),
                  fmt::format("{}{} to see where it {}",
                              is_from_diff_ ? "compare with -e cpu-clock,off-cpu" : "record with --off-cpu or --wall",
                              as_root(), has_slept ? "slept" : "waited"));
    }

private:
    [[nodiscard]] std::string_view as_root() const {
        const bool has_kernel =
            std::any_of(profile_.events.begin(), profile_.events.end(), std::mem_fn(&Event::kernel));
        return has_kernel || account_[Gap::left_out] != 0 ? "" : " as root";
    }

    [[nodiscard]] std::string remedy(Gap gap) const {
        // diff has no -a, and its total has this time anyway.
        std::string whole_system = is_from_diff_ ? "" : fmt::format("record with -a{}", as_root());
        constexpr u64 high_rate = 10'000;
        const bool can_go_faster = profile_.losses.throttles == 0 &&
                                   std::any_of(profile_.events.begin(), profile_.events.end(), [](const Event& event) {
                                       return event.frequency != 0 && event.frequency < high_rate;
                                   });
        switch (gap) {
            case Gap::short_tasks:
                return !can_go_faster ? whole_system : is_from_diff_ ? "raise -F" : whole_system + ", or raise -F";
            case Gap::switching:
            case Gap::privileged:
                return whole_system;
            case Gap::earlier_children:
                return "add them to -p: " + pids_of(gap);
            case Gap::interrupts:
                // The kernel drops a sample whose BPF program would run within another.
                return !profile_.origins.empty() && !profile_.origins.front().fact("python").empty() && !is_from_diff_
                           ? "if the time is in BPF probes or maps, record with --no-python"
                           : "";
            case Gap::shared_counter:
                return "sample fewer hardware events at once";
            default:
                return "";
        }
    }

    [[nodiscard]] std::string pids_of(Gap gap) const {
        std::set<i32> pids;
        for (const Account::Party& party : account_.parties) {
            if (party.gap == gap) pids.insert(party.pid);
        }
        return fmt::format("{}", fmt::join(pids, ","));
    }

    const Profile& profile_;
    Account account_;
    bool is_from_diff_;
};

}  // namespace

std::optional<Account> whole_account(const Profile& profile) {
    std::optional<Account> sum;
    for (const Run& run : profile.runs) {
        if (run.account) (sum ? *sum : sum.emplace()) += *run.account;
    }
    return sum;
}

Diagnostics shared_counters(const Profile& profile) {
    std::vector<std::string> scaled;
    std::vector<std::string> starved;
    for (const Event& event : profile.events) {
        if (event.running_share == 0) starved.push_back(event.name);
        if (event.running_share > 0 && event.is_scaled())
            scaled.push_back(fmt::format("{} {:.0f}%", event.name, std::floor(event.running_percent())));
    }
    Diagnostics found;
    if (!scaled.empty())
        found.add(fmt::format("some events had a hardware counter for only part of the time ({}), so their weights are "
                              "estimates, scaled up from that part",
                              join(scaled, ", ")),
                  "sample fewer hardware events at once");
    if (!starved.empty())
        found.add(fmt::format("there are no samples of {}, which never got a hardware counter", join(starved, ", ")),
                  "sample fewer hardware events at once, free the NMI watchdog's counter, or sample cpu-clock");
    return found;
}

Diagnostics missed_time(const Profile& profile) {
    Diagnostics found;
    if (auto account = whole_account(profile)) {
        const Adviser adviser(profile, std::move(*account));
        adviser.add_gaps(found);
        adviser.add_surplus(found);
        adviser.add_outliving(found);
        adviser.add_sleep(found);
    }
    return found;
}

}  // namespace kprof
