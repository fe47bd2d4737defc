#include "count/runs.hpp"

#include <linux/perf_event.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.hpp"
#include "base/procfs.hpp"
#include "base/text.hpp"
#include "count/counter_set.hpp"
#include "count/memory_watch.hpp"
#include "count/plan.hpp"
#include "record/facts.hpp"
#include "record/target.hpp"
#include "record/workload.hpp"

namespace kprof::count {
namespace {

/// What the kernel's accounts have in place of an event.
std::optional<u64> accounted(const events::EventSpec& spec, const record::Usage& usage) {
    const events::Encoding& encoding = spec.encodings.front();
    if (encoding.type != PERF_TYPE_SOFTWARE || spec.explicit_modes) return std::nullopt;
    if (encoding.config == PERF_COUNT_SW_CONTEXT_SWITCHES) return usage.switches;
    return encoding.config == PERF_COUNT_SW_PAGE_FAULTS ? std::optional(usage.page_faults) : std::nullopt;
}

/// One run. Its last counter is a clock of its own, which tells for how long the target ran under the counters.
class CountedRun {
public:
    CountedRun(const record::Options& options, const record::OwnProcess& state, Counts& counts)
        : options_(options),
          state_(state),
          counts_(counts),
          proc_(processes_folder(options.roots.proc)),
          descendants_(proc_),
          memory_(proc_, options.scope.attaches() ? record::attached_processes(options) : std::vector<i32>()) {}

    /// Returns whether the series may go on.
    bool perform() {
        if (!options_.command.empty())
            workload_.emplace(options_.command, state_, record::Workload::Streams(), descendants_);
        const u64 inherited_memory = workload_ ? workload_->inherited_memory(proc_) : 0;
        const Descriptor cgroup = record::open_cgroup(options_);
        const events::Target target = record::target_for(options_, workload_ ? workload_->pid() : 0, cgroup);
        CounterSet counters(counts_.counters, target);
        if (const Counter& clock = counts_.counters.back();
            clock.obstacle != Obstacle::none && !options_.scope.is_command())
            fail("cannot count: {}", clock.reason.sentence());
        if (counters.is_empty() && !options_.scope.is_command())
            fail("there is nothing to count: the target has exited");
        warn_of_earlier_children();

        const record::MachineTimes machine = record::read_machine_times(options_.roots.proc);
        started_ = monotonic_time();
        counters.start();
        if (workload_) workload_->release();
        wait(target);
        counters.stop();
        const u64 elapsed = monotonic_time() - started_;
        const std::vector<CounterSet::Reading> readings = counters.read();

        const bool is_whole = counts_.status == 0 && !state_.was_interrupted() && !timed_out_;
        if (!is_whole && !counts_.elapsed.empty()) {
            counts_.warnings.add(fmt::format(
                "run {} {}, which ended the series; it is not in the figures", counts_.elapsed.size() + 1,
                state_.was_interrupted() || timed_out_ ? "was cut off"
                                                       : fmt::format("failed with status {}", counts_.status)));
            return false;
        }
        if (record::has_been_removed(cgroup))
            counts_.warnings.add("the cgroup was removed, and nothing was counted after that");
        if (timed_out_ && workload_) counts_.warnings.add("--duration cut the command off");
        if (counts_.status != 0)
            counts_.warnings.add(fmt::format("the command ended with status {}{}", counts_.status,
                                             options_.repeat > 1 ? ", which ended the series" : ""));
        counts_.elapsed.push_back(static_cast<double>(elapsed));
        add_readings(readings);
        if (options_.scope.is_command()) {
            add_command(readings.back(), inherited_memory);
        } else {
            const bool is_of_whole_cpus = options_.scope.is_per_cpu() && options_.scope.cgroup.empty();
            counts_.cpu.push_back(
                std::max(readings.back().count - (is_of_whole_cpus ? idle_since(machine, target) : 0), 0.0));
            if (const auto peak = memory_.peak()) counts_.memory.push_back(static_cast<double>(*peak));
        }
        return is_whole;
    }

private:
    void warn_of_earlier_children() {
        for (const i32 pid : options_.scope.pids) {
            for (const i32 child : record::children_of(proc_, pid)) {
                if (child != getpid() && std::count(options_.scope.pids.begin(), options_.scope.pids.end(), child) == 0)
                    counts_.warnings.add("the children that were there already are not counted", "add them to -p");
            }
        }
    }

    [[nodiscard]] bool is_alive(const events::Target& target) const {
        const auto lives = [this](const std::optional<record::ProcessTimes>& times) {
            return times && !(times->main_thread_is_exiting && (times->threads <= 1 || options_.scope.pids.empty()));
        };
        const record::Scope& scope = options_.scope;
        return target.threads.empty() ||
               std::any_of(scope.pids.begin(), scope.pids.end(),
                           [&](i32 pid) { return lives(record::read_process_times(proc_, pid)); }) ||
               std::any_of(scope.tids.begin(), scope.tids.end(),
                           [&](i32 tid) { return lives(record::read_thread_times(proc_, tid)); });
    }

    void wait(const events::Target& target) {
        constexpr u64 between_looks = 20 * millisecond;
        const u64 deadline = options_.duration != 0 ? started_ + options_.duration : ~u64{0};
        for (;;) {
            const std::optional<u32> status = workload_ ? workload_->poll() : std::nullopt;
            if (status) counts_.status = timed_out_ ? 0 : *status;
            const u64 now = monotonic_time();
            if (workload_ ? status.has_value() : now >= deadline || state_.was_interrupted() || !is_alive(target))
                break;
            if (now >= deadline && !std::exchange(timed_out_, true)) workload_->send(SIGTERM);
            if (timed_out_ && now >= deadline + record::time_to_exit) workload_->send(SIGKILL);
            memory_.look();
            // A command's end is a signal, so nothing needs to wake beside it.
            const u64 longest = options_.scope.attaches() || timed_out_ ? between_looks : 60 * second;
            const u64 pause = timed_out_ ? longest : std::min(longest, deadline - now);
            pollfd signals{state_.signal_descriptor(), POLLIN, 0};
            poll(&signals, 1, static_cast<int>((pause + millisecond - 1) / millisecond));
            while (const auto signal = state_.next_signal()) {
                if (workload_ && !signal->from_terminal) workload_->send(signal->number);
            }
        }
        while (state_.next_signal()) {
        }
    }

    void add_readings(const std::vector<CounterSet::Reading>& readings) {
        for (size_t position = 0; position < readings.size(); ++position) {
            const CounterSet::Reading& reading = readings[position];
            Counter& counter = counts_.counters[position];
            if (counter.obstacle != Obstacle::none) continue;
            counter.enabled += reading.enabled;
            counter.running += reading.running;
            counter.is_scaled |= reading.is_scaled;
            if (reading.running > 0 || reading.enabled == 0) counter.counts.push_back(reading.count);
        }
    }

    void add_command(const CounterSet::Reading& clock, u64 inherited_memory) {
        const record::Usage usage = descendants_.usage();
        // Beside what an earlier run has left behind, the accounts lack this one's orphans.
        const double cpu = std::max(static_cast<double>(usage.time), descendants_.adopts_orphans() ? 0 : clock.count);
        counts_.cpu.push_back(cpu);
        counts_.user.push_back(cpu - static_cast<double>(usage.system_time));
        counts_.system.push_back(static_cast<double>(usage.system_time));
        counts_.memory.push_back(static_cast<double>(descendants_.peak_memory()));
        counts_.memory_is_bound |= descendants_.peak_memory() <= inherited_memory;
        for (Counter& counter : counts_.counters) {
            const auto count =
                counter.obstacle == Obstacle::not_permitted ? accounted(counter.spec, usage) : std::nullopt;
            if (count) counter.counts.push_back(static_cast<double>(*count));
        }
        constexpr double start_and_exit = 20 * millisecond;
        if (counts_.counters.back().obstacle == Obstacle::none && clock.count < 0.8 * cpu - start_and_exit)
            counts_.warnings.add(
                "the counters missed much of the CPU time, so the counts are too low: they end where a setuid program "
                "starts, and before a process has wholly exited");
        for (const Account::Party& survivor : descendants_.survivors()) {
            if (survivor.gap == Gap::outliving)
                counts_.warnings.add(
                    fmt::format("{} outlived the command, and is counted only until that ended", survivor.name),
                    "have the command wait for it, or count it with -p");
        }
    }

    [[nodiscard]] double idle_since(const record::MachineTimes& before, const events::Target& target) const {
        const record::MachineTimes now = record::read_machine_times(options_.roots.proc);
        u64 idle = 0;
        for (const u32 cpu : target.cpus) {
            if (before.cpus.contains(cpu) && now.cpus.contains(cpu)) {
                idle += now.cpus.at(cpu).idle - std::min(now.cpus.at(cpu).idle, before.cpus.at(cpu).idle);
            } else if (before.cpus.contains(cpu) || now.cpus.contains(cpu)) {
                counts_.warnings.add(
                    fmt::format("CPU {} went offline or came online, so its figures are not whole", cpu));
            }
        }
        return static_cast<double>(idle);
    }

    const record::Options& options_;
    const record::OwnProcess& state_;
    Counts& counts_;
    std::string proc_;
    record::Descendants descendants_;
    MemoryWatch memory_;
    std::optional<record::Workload> workload_;
    u64 started_ = 0;
    bool timed_out_ = false;
};

void settle(Counter& counter, Counts& counts) {
    if (counter.obstacle == Obstacle::not_permitted && counter.counts.size() == counts.elapsed.size()) {
        counter.obstacle = Obstacle::none;
        counter.is_accounted = true;
    }
    if (counter.obstacle != Obstacle::none) return counter.counts.clear();
    if (counter.counts.empty()) {
        counter.obstacle = Obstacle::not_counted;
        counter.reason = {"it never got a hardware counter", "count fewer events, or make its group smaller"};
    } else if (counter.counts.size() < counts.elapsed.size()) {
        counts.warnings.add(
            fmt::format("{} got a hardware counter in only {} of the {} runs, and its figures are of those",
                        counter.spec.name, counter.counts.size(), counts.elapsed.size()));
    }
}

}  // namespace

Counts count_runs(const record::Options& options, std::vector<Counter> counters, const record::OwnProcess& state) {
    Counts counts{
        .target = options.scope.is_command() ? join(options.command, " ") : record::describe_scope(options.scope),
        .counters = std::move(counters),
        .warnings = record::warn_of_absent_targets(options),
        .is_of_whole_cpus = options.scope.is_per_cpu()};
    counts.counters.push_back(clock_for(options));
    while (counts.elapsed.size() < options.repeat && CountedRun(options, state, counts).perform()) {
    }
    counts.counters.pop_back();
    for (Counter& counter : counts.counters) settle(counter, counts);
    return counts;
}

}  // namespace kprof::count
