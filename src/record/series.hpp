#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>

#include "base/reporter.hpp"
#include "record/keeper.hpp"
#include "record/own_process.hpp"
#include "record/trace_recording.hpp"

namespace kprof::record {

/// What runs commands for the whole life of a verb. Create it as early as a `Keeper`.
struct Crew {
    std::array<Keeper, 2> keepers;
    OwnProcess state;
};

/// A command failed, or took too long.
class CommandError : public Error {
public:
    CommandError(const std::string& message, size_t whose) : Error(message), side(whose) {}
    size_t side;
};

/// An old and a new shell command, recorded round by round into a trace each. Every round throws if a command fails or
/// a signal comes, and leaves no process behind.
class Series {
public:
    struct Command {
        std::string line;
        /// As in a keeper's job.
        std::string folder;
        std::string errors;
    };
    struct Rules {
        /// In nanoseconds, for a run alone; 0 for none.
        u64 timeout = 0;
        bool is_open_ended = false;
        /// Whether the plan's off-cpu event is recorded in every round alone, or only in those for it.
        bool always_waits = false;
        /// How to have the commands run one at a time.
        std::string way_apart;
    };

    /// `tick` is called every few dozen milliseconds.
    Series(Crew& crew, const Setup& setup, std::array<Command, 2> commands, Rules rules, Reporter& reporter,
           std::function<void()> tick);

    /// Records nothing.
    void warm_up();
    void record_round(Run::Manner manner);

    /// They are whole only after `finish`, but can be read after any round.
    [[nodiscard]] const std::array<std::string, 2>& traces() const { return traces_; }
    void finish();

private:
    struct Runner;

    /// Starts these sides at once, and follows them to their ends. Without a run, nothing is recorded.
    void run_sides(const std::vector<size_t>& sides, const std::optional<Run>& run);
    void follow(std::span<const std::unique_ptr<Runner>> runners, u64 timeout);
    void run_together(const std::vector<size_t>& sides, const Run& run);
    [[nodiscard]] std::vector<size_t> next_order(Run::Manner manner);

    Crew& crew_;
    std::array<Command, 2> commands_;
    Rules rules_;
    Reporter& reporter_;
    std::function<void()> tick_;
    std::array<Setup, 2> setups_;
    std::array<std::string, 2> traces_;
    std::array<TraceRecording, 2> recordings_;
    u64 id_;
    u64 round_ = 0;
    size_t shared_pages_ = 0;
    /// The most that each side has kept busy, by which sharing one slows it.
    std::array<double, 2> busy_cpus_{1, 1};
    std::map<Run::Manner, u64> rounds_;
};

}  // namespace kprof::record
