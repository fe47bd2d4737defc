#include "record/reconcile.hpp"

#include <algorithm>
#include <cmath>

#include "base/clock.hpp"

namespace kprof::record {
namespace {

double real(u64 time) { return static_cast<double>(time); }

class Reconciler {
public:
    Reconciler(const Event& event, const Evidence& evidence)
        : event_(event),
          evidence_(evidence),
          running_(real(evidence.counter.running)),
          watched_(std::max(real(evidence.counter.enabled), running_)),
          sampled_(event.is_time() ? evidence.samples.weight : 0) {}

    Account run() {
        if (evidence_.is_of_whole_cpus) leave_out_idle_time();
        const double accounted = accounted_time();
        const double excluded = excluded_time(accounted);
        if (!event_.is_time()) sampled_ = std::max(std::min(running_, accounted) - excluded, 0.0) * share_of_count();
        const double period = period_of_samples();
        left_ = std::max(accounted - sampled_, 0.0);

        // What was measured goes before what can only be bounded.
        blame(Gap::earlier_children, real(evidence_.unsampled_processes[Gap::earlier_children]));
        blame(Gap::returned_cpus, real(evidence_.time_of_returned_cpus));
        const double unwatched = unwatched_time(accounted);
        blame(Gap::privileged, privileged_time(unwatched));
        blame(evidence_.is_software ? Gap::other_cpus : Gap::shared_counter, watched_ - running_);
        blame(Gap::lost, real(evidence_.lost_samples) * period);
        const Gap other_mode = evidence_.kernel_is_refused ? Gap::refused_kernel : Gap::left_out;
        blame(other_mode, excluded);
        if (event_.kernel) blame(Gap::switching, unwatched - real(account_[Gap::privileged]) + lost_in_switches());
        // Sampling resumes at the next tick.
        blame(Gap::throttled, real(evidence_.throttles * clock_tick()));
        const bool is_whole = event_.user && event_.kernel;
        if (is_whole || evidence_.usage) blame(Gap::short_tasks, real(evidence_.periods_begun) * period);
        blame(!is_whole ? other_mode : event_.is_time() ? Gap::interrupts : Gap::unexplained, left_);

        account_.accounted = static_cast<u64>(accounted);
        account_.sampled = static_cast<u64>(sampled_);
        account_.noise = static_cast<u64>(noise(accounted, excluded, period));
        account_.parties = evidence_.unsampled_processes.parties;
        if (evidence_.usage)
            account_.parties.insert(account_.parties.end(), evidence_.usage->outliving.begin(),
                                    evidence_.usage->outliving.end());
        return account_;
    }

private:
    void blame(Gap gap, double most) {
        const double time = std::clamp(most, 0.0, left_);
        account_[gap] += static_cast<u64>(time);
        left_ -= time;
    }

    /// Some kernels sample an idle CPU and some don't, and neither is a loss.
    void leave_out_idle_time() {
        const double busy_samples = event_.is_time() ? sampled_ - evidence_.samples.idle : 0;
        const double idle = std::clamp(
            evidence_.knows_idle_time ? real(evidence_.machine.idle) : watched_ - busy_samples, 0.0, watched_);
        if (watched_ > 0) running_ *= 1 - idle / watched_;
        watched_ -= idle;
        // Interrupts that find the CPU idle are sampled under the idle task.
        sampled_ -=
            std::clamp(evidence_.samples.idle - real(evidence_.machine.interrupts), 0.0, std::min(idle, sampled_));
    }

    /// An event's clock runs on while a hypervisor has the CPU, and the kernel's accounts don't.
    [[nodiscard]] double watched_less_stolen() const {
        return std::max(watched_ - real(evidence_.machine.stolen), std::min(sampled_, watched_));
    }

    [[nodiscard]] double time_by_usage() const {
        return evidence_.usage ? real(evidence_.usage->user_time + evidence_.usage->system_time) : 0;
    }

    [[nodiscard]] double accounted_time() const {
        const Account& unsampled = evidence_.unsampled_processes;
        const double by_events = watched_less_stolen() + real(unsampled[Gap::privileged]) +
                                 real(unsampled[Gap::earlier_children]) + real(evidence_.time_of_returned_cpus);
        if (!evidence_.usage) return by_events;
        // That is exact, but lacks the children of a parent that ignores SIGCHLD.
        const double by_usage = time_by_usage();
        const double doubt = real(evidence_.machine.stolen + clock_tick());
        return by_events > 1.01 * by_usage + doubt ? by_events : by_usage;
    }

    [[nodiscard]] double unwatched_time(double accounted) const {
        return evidence_.usage ? std::max(accounted - std::max(watched_ - real(evidence_.machine.stolen), 0.0), 0.0)
                               : 0;
    }

    /// What was seen of them, and as much more as switching and freeing memory can't well explain.
    [[nodiscard]] double privileged_time(double unwatched) const {
        const double seen = real(evidence_.unsampled_processes[Gap::privileged]);
        if (!evidence_.usage) return seen;
        const double usual = real((evidence_.usage->switches + evidence_.usage->page_faults) * 2 * microsecond);
        return std::clamp(unwatched - usual, seen, seen + real(evidence_.unsampled_processes.noise));
    }

    /// The timer stops a little before the event's clock does.
    [[nodiscard]] double lost_in_switches() const {
        return evidence_.usage && event_.is_time() ? real(evidence_.usage->switches * microsecond) : 0;
    }

    [[nodiscard]] double excluded_time(double accounted) const {
        if (!evidence_.usage || (event_.user && event_.kernel)) return 0;
        const double user = real(evidence_.usage->user_time);
        const double system = real(evidence_.usage->system_time);
        return accounted * (event_.user ? system : user) / std::max(user + system, 1.0);
    }

    /// Other events say nothing of time but for how long they were on.
    [[nodiscard]] double share_of_count() const {
        if (!event_.follows_cpu_time() || evidence_.counter.count == 0) return 1;
        return std::min(evidence_.samples.weight / real(evidence_.counter.count), 1.0);
    }

    [[nodiscard]] double period_of_samples() const {
        if (!event_.follows_cpu_time()) return 0;
        if (event_.frequency != 0) return 1e9 / real(event_.frequency);
        return real(event_.period) * (event_.is_time() ? 1 : running_ / std::max(real(evidence_.counter.count), 1.0));
    }

    [[nodiscard]] double noise(double accounted, double excluded, double period) const {
        constexpr double least = 5e6;
        const auto tick = real(clock_tick());
        // procfs counts in ticks, and the kernel divides user from system time by sampling at them.
        const double of_idle_time = evidence_.is_of_whole_cpus ? 2 * tick * real(evidence_.cpus) : 0;
        const double of_stolen_time = accounted == time_by_usage() ? 0 : 2 * tick;
        const double of_modes =
            event_.user && event_.kernel
                ? 0
                : 3 * std::sqrt(tick * (excluded + tick) * (1 - excluded / std::max(accounted, 1.0)));
        return std::max(least, 5 * period) + of_idle_time + of_stolen_time + of_modes;
    }

    const Event& event_;
    const Evidence& evidence_;
    double running_;
    double watched_;
    double sampled_;
    double left_ = 0;
    Account account_;
};

}  // namespace

Account reconcile(const Event& event, const Evidence& evidence) { return Reconciler(event, evidence).run(); }

}  // namespace kprof::record
