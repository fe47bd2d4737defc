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
        share_of_machine_ =
            evidence_.is_of_whole_cpus ? 1 : std::min(watched_ / std::max(busy_time_of_machine(), 1.0), 1.0);
        const double accounted = accounted_time();
        const double excluded = excluded_time(accounted);
        // A throttled counter stops, and its time doesn't.
        const double counted = std::min(running_, accounted) - excluded - real(evidence_.throttled_time);
        if (!event_.is_time()) sampled_ = std::max(counted, 0.0) * share_of_count();
        const double period = period_of_samples();
        left_ = std::max(accounted - sampled_, 0.0);

        // What was measured goes before what can only be bounded.
        blame(Gap::returned_cpus, real(evidence_.time_of_returned_cpus));
        double unwatched = evidence_.usage ? std::max(accounted - std::max(watched_ - stolen_time(), 0.0), 0.0) : 0;
        unwatched -= real(account_[Gap::returned_cpus]);
        blame_unsampled_processes(unwatched);
        blame(Gap::shared_counter, std::min(real(evidence_.time_without_counter), watched_ - running_));
        blame(Gap::other_cpus, watched_ - running_ - real(account_[Gap::shared_counter]));
        blame(Gap::lost, real(evidence_.lost_samples) * period);
        const Gap other_mode = evidence_.kernel_is_refused ? Gap::refused_kernel : Gap::left_out;
        blame(other_mode, excluded);
        blame(Gap::throttled, real(evidence_.throttled_time));
        if (event_.kernel) blame(Gap::switching, std::max(unwatched, 0.0) + lost_in_switches());
        // Sampling resumes at the next tick.
        blame(Gap::throttled, real(evidence_.throttles * clock_tick()));
        const bool is_whole = event_.user && event_.kernel;
        if (is_whole || evidence_.usage) blame(Gap::short_tasks, real(evidence_.periods_begun) * period);
        // Cycles that were counted and that no sample stands for: periods went by while the interrupt had to wait.
        if (!event_.is_time()) blame(Gap::interrupts, std::max(counted, 0.0) - sampled_);
        blame(!is_whole ? other_mode : event_.is_time() ? Gap::interrupts : Gap::unexplained, left_);

        account_.accounted = static_cast<u64>(accounted);
        account_.sampled = static_cast<u64>(sampled_);
        account_.noise = static_cast<u64>(noise(accounted, excluded, period));
        account_.parties = evidence_.unsampled_processes.parties;
        account_.parties.insert(account_.parties.end(), evidence_.survivors.begin(), evidence_.survivors.end());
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
        // Nothing tells how long a passing CPU was idle while it had events, so only the samples can.
        const bool goes_by_samples = evidence_.had_passing_cpus && event_.is_time();
        const double idle =
            std::clamp(goes_by_samples ? watched_ - sampled_ + evidence_.samples.idle : real(evidence_.machine.idle),
                       0.0, watched_);
        if (watched_ > 0) running_ *= 1 - idle / watched_;
        watched_ -= idle;
        // Interrupts that find the CPU idle are sampled under the idle task.
        sampled_ -=
            std::clamp(evidence_.samples.idle - real(evidence_.machine.interrupts), 0.0, std::min(idle, sampled_));
    }

    [[nodiscard]] double busy_time_of_machine() const {
        return real(evidence_.cpus * evidence_.duration) - real(evidence_.machine.idle);
    }

    /// An event's clock runs on while a hypervisor has the CPU, and the kernel's accounts don't.
    [[nodiscard]] double stolen_time() const { return real(evidence_.machine.stolen) * share_of_machine_; }

    [[nodiscard]] double switches() const {
        return evidence_.usage && evidence_.usage->switches ? real(*evidence_.usage->switches)
                                                            : real(evidence_.switches_of_machine) * share_of_machine_;
    }

    [[nodiscard]] double accounted_time() const {
        const Account& unsampled = evidence_.unsampled_processes;
        const double by_events = std::max(watched_ - stolen_time(), std::min(sampled_, watched_)) +
                                 real(unsampled[Gap::privileged]) + real(unsampled[Gap::earlier_children]) +
                                 real(evidence_.time_of_returned_cpus);
        if (!evidence_.usage) return by_events;
        // That also has the time of switches, but lacks the children of a parent that ignores SIGCHLD, and some
        // orphans.
        const double by_usage = real(evidence_.usage->time);
        return by_events > 1.01 * by_usage + stolen_time() + real(clock_tick()) ? by_events : by_usage;
    }

    /// With what was seen of them, and as much more as switching and freeing memory can't well explain.
    void blame_unsampled_processes(double& unwatched) {
        const Account& seen = evidence_.unsampled_processes;
        const double faults = evidence_.usage ? real(evidence_.usage->page_faults) : 0;
        const double unusual = unwatched - (switches() + faults) * real(2 * microsecond) -
                               real(seen[Gap::privileged] + seen[Gap::earlier_children]);
        const Gap larger =
            seen[Gap::privileged] >= seen[Gap::earlier_children] ? Gap::privileged : Gap::earlier_children;
        for (const Gap gap : {Gap::privileged, Gap::earlier_children}) {
            blame(gap, real(seen[gap]) + (gap == larger ? std::clamp(unusual, 0.0, real(seen.noise)) : 0));
            unwatched -= real(account_[gap]);
        }
    }

    /// The timer stops a little before the event's clock does.
    [[nodiscard]] double lost_in_switches() const {
        return event_.is_time() && !evidence_.is_of_whole_cpus ? switches() * real(2 * microsecond) : 0;
    }

    [[nodiscard]] double excluded_time(double accounted) const {
        if (!evidence_.usage || (event_.user && event_.kernel)) return 0;
        const double in_kernel = real(evidence_.usage->system_time) / std::max(real(evidence_.usage->time), 1.0);
        return accounted * (event_.user ? in_kernel : 1 - in_kernel);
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
        constexpr double least = 1e7;
        const auto tick = real(clock_tick());
        // procfs counts in ticks, and the kernel divides user from system time by sampling at them.
        const double of_idle_time = evidence_.is_of_whole_cpus ? 2 * tick * real(evidence_.cpus) : 0;
        const bool is_by_usage = evidence_.usage && accounted == real(evidence_.usage->time);
        const double of_account = is_by_usage ? real(evidence_.usage->error) : 2 * tick;
        const double of_modes =
            event_.user && event_.kernel
                ? 0
                : 3 * std::sqrt(tick * (excluded + tick) * (1 - excluded / std::max(accounted, 1.0)));
        return std::max(least, 5 * period) + of_idle_time + of_account + of_modes;
    }

    const Event& event_;
    const Evidence& evidence_;
    double running_;
    double watched_;
    double sampled_;
    /// Of its busy time, and so presumably of what is counted only for all of it.
    double share_of_machine_ = 1;
    double left_ = 0;
    Account account_;
};

}  // namespace

Account reconcile(const Event& event, const Evidence& evidence) { return Reconciler(event, evidence).run(); }

}  // namespace kprof::record
