#include "record/series.hpp"

#include <sched.h>

#include <random>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "record/run_sampler.hpp"

namespace kprof::record {
namespace {

std::string_view name_of_side(size_t side) { return side == 0 ? "old" : "new"; }

std::vector<std::string> through_shell(const std::string& line) { return {"/bin/sh", "-c", line}; }

Setup setup_for(Setup setup, const Series::Command& command) {
    setup.options.command = through_shell(command.line);
    setup.options.command_is_own_shell = true;
    return setup;
}

}  // namespace

/// One side in one round.
struct Series::Runner {
    Runner(Keeper& its_keeper, size_t its_side, const Keeper::Job& job)
        : keeper(its_keeper), side(its_side), pid(keeper.prepare(job)) {}
    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;
    ~Runner() {
        try {
            if (!is_cleared) keeper.clear();
        } catch (const std::exception&) {
            // Another error is already on its way.
        }
    }

    /// Returns whether all its processes are gone.
    bool finish() {
        is_cleared = true;
        Keeper::Remains remains = keeper.clear();
        if (sampler) {
            sampler->run().duration = ending.value().elapsed;
            sampler->run().peak_memory = remains.peak_memory;
            sampler->run().peak_is_bound = remains.peak_is_bound;
            sampler->evidence().is_whole_command = true;
            sampler->evidence().survivors = std::move(remains.survivors);
            sampler->finish();
        }
        return !remains.has_escaped;
    }

    Keeper& keeper;
    size_t side;
    i32 pid;
    std::optional<RunSampler> sampler;
    std::optional<Keeper::Ending> ending;
    bool is_cleared = false;
};

Series::Series(Crew& crew, const Setup& setup, std::array<Command, 2> commands, Rules rules, Reporter& reporter,
               std::function<void()> tick)
    : crew_(crew),
      commands_(std::move(commands)),
      rules_(std::move(rules)),
      reporter_(reporter),
      tick_(std::move(tick)),
      setups_{setup_for(setup, commands_[0]), setup_for(setup, commands_[1])},
      recordings_{TraceRecording(setups_[0], [this](Bytes chunk) { traces_[0] += chunk; }),
                  TraceRecording(setups_[1], [this](Bytes chunk) { traces_[1] += chunk; })},
      id_(std::random_device()() + u64{1}) {}

/// Old, new, new, old: going first or second then favours neither.
std::vector<size_t> Series::next_order(Run::Manner manner) {
    const size_t first = rounds_[manner]++ % 2;
    return {first, 1 - first};
}

void Series::warm_up() {
    for (const size_t side : next_order(Run::Manner::alone)) run_sides({side}, std::nullopt);
    ++round_;
}

void Series::record_round(Run::Manner manner) {
    const std::vector<events::EventSpec>& events = setups_[0].plan.events;
    const bool can_wait = std::any_of(events.begin(), events.end(),
                                      [](const events::EventSpec& spec) { return spec.role == events::Role::off_cpu; });
    const bool with_waits = manner == Run::Manner::for_waits || (manner == Run::Manner::alone && rules_.always_waits);
    const Run run{.series = id_,
                  .round = round_++,
                  .manner = manner,
                  .lacks_waits = can_wait && !with_waits,
                  .is_open_ended = rules_.is_open_ended};
    const std::vector<size_t> sides = next_order(manner);
    if (manner == Run::Manner::together) return run_together(sides, run);
    for (const size_t side : sides) run_sides({side}, run);
}

void Series::run_together(const std::vector<size_t>& sides, const Run& run) {
    try {
        run_sides(sides, run);
    } catch (const CommandError& error) {
        // If it fails alone as well, that is the error. Otherwise its messages from beside its twin are the ones to
        // keep.
        const std::string errors = std::exchange(commands_[error.side].errors, "/dev/null");
        run_sides({error.side}, std::nullopt);
        commands_[error.side].errors = errors;
        throw CommandError(fmt::format("{}\nIt succeeds alone, and failed only while both commands ran together on one "
                                       "CPU. They may share a file, a port or a lock: give each its own, or {}.",
                                       error.what(), rules_.way_apart),
                           error.side);
    }
}

void Series::run_sides(const std::vector<size_t>& sides, const std::optional<Run>& run) {
    // kprof has just been woken on it, so it is as idle as any, and other jobs on this machine will choose others.
    const auto cpu = sides.size() > 1 ? std::optional(static_cast<u32>(sched_getcpu())) : std::nullopt;
    // Left to themselves, the first side's rings would take all the locked memory.
    if (cpu && shared_pages_ == 0) shared_pages_ = events::EventSet::pages_for_two(setups_[0].plan, *cpu);
    const auto home = cpu ? std::optional(events::Home{*cpu, shared_pages_}) : std::nullopt;
    std::vector<std::unique_ptr<Runner>> runners;
    for (const size_t side : sides) {
        const Command& command = commands_[side];
        const Keeper::Job job{
            .command = through_shell(command.line), .folder = command.folder, .errors = command.errors, .cpu = cpu};
        Runner& runner = *runners.emplace_back(std::make_unique<Runner>(crew_.keepers[side], side, job));
        if (run)
            runner.sampler.emplace(
                *recordings_[side], runner.pid, *run, [&runner] { return runner.ending.value().usage; }, home);
    }
    for (const auto& runner : runners) runner->keeper.release();
    const double slowing = sides.size() > 1 ? busy_cpus_[0] + busy_cpus_[1] : 1;
    follow(runners, static_cast<u64>(static_cast<double>(rules_.timeout) * slowing));
    for (const auto& runner : runners) {
        const Keeper::Ending& ending = runner->ending.value();
        double& busy = busy_cpus_[runner->side];
        busy = std::max(busy, static_cast<double>(ending.usage.time) / static_cast<double>(ending.elapsed));
        if (!runner->finish())
            reporter_.warn(fmt::format("the {} command left a process that kprof may not end, such as a setuid one",
                                       name_of_side(runner->side)));
    }
    // What is left of one run's processing mustn't compete with the next.
    for (const size_t side : sides) recordings_[side]->sync();
}

void Series::follow(std::span<const std::unique_ptr<Runner>> runners, u64 timeout) {
    for (const u64 started = monotonic_time();;) {
        std::vector<RunSampler*> samplers;
        std::vector<int> others{crew_.state.signal_descriptor()};
        for (const auto& runner : runners) {
            if (runner->ending) continue;
            if (runner->sampler) samplers.push_back(&*runner->sampler);
            others.push_back(runner->keeper.descriptor());
        }
        if (others.size() == 1) return;
        RunSampler::pump_all(samplers, others);
        tick_();
        for (const auto& runner : runners) {
            if (!runner->ending && (runner->ending = runner->keeper.poll()) && runner->sampler) runner->sampler->stop();
        }
        // After the endings, since Ctrl-C also ends the commands.
        if (crew_.state.next_signal()) fail("interrupted; there is no verdict");
        for (const auto& runner : runners) {
            const u64 elapsed = runner->ending ? runner->ending->elapsed : monotonic_time() - started;
            const bool is_late = timeout != 0 && elapsed > timeout;
            if (!is_late && (!runner->ending || runner->ending->status == 0)) continue;
            const std::string fault =
                is_late ? fmt::format("ran past its timeout of {}", format_duration(static_cast<double>(timeout)))
                        : fmt::format("failed with status {}", runner->ending->status);
            throw CommandError(fmt::format("the {} command {}, so there is no verdict: {}", name_of_side(runner->side),
                                           fault, commands_[runner->side].line),
                               runner->side);
        }
    }
}

void Series::finish() {
    for (TraceRecording& recording : recordings_) recording->finish();
}

}  // namespace kprof::record
