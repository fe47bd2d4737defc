#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtimes/jit_process.hpp"

namespace kprof::runtimes {

/// Follows the processes that generate code, until each has gone and its frames have their last names.
class GeneratedCode {
public:
    struct Places {
        /// Empty if the processes aren't running here and now.
        std::string proc;
        /// Where to look for the perf maps of processes that aren't; empty for nowhere.
        std::string perf_map_folder;
    };

    GeneratedCode(Profile& profile, Interner& interner, SampleSink& sink, Places places);

    /// `started` is in monotonic time, or 0. The process is followed for as long as the caller keeps the result.
    std::shared_ptr<JitProcess> follow(i32 pid, u64 started, Inheritance inheritance);
    void note_runtime(JitProcess& process, const Runtime* runtime) const;
    /// Reads what the runtime has written, at most once in a round.
    void refresh(JitProcess& process) const { process.read_descriptions(round_); }
    void next_round() { round_ += places_.proc.empty() ? 0 : 1; }
    /// Renames the frames whose code has been described since. All samples up to `time` have come.
    void settle(u64 time);
    /// The same, for a profile that ends while the processes go on.
    void end_part(u64 time);
    void forget_frames();
    /// Warns if a noticeable part of all `samples` is without a name.
    void advise(u64 samples, Diagnostics& warnings) const;

private:
    /// Samples without a name, by what would have given them one.
    struct Nameless {
        std::map<std::string_view, u64> undescribed;
        std::map<std::string_view, u64> disputed;
    };

    void take_stock(const JitProcess& process, Nameless& nameless, Diagnostics& warnings) const;
    [[nodiscard]] std::optional<PerfMap> perf_map_of(i32 pid, u64 started) const;

    Profile& profile_;
    Interner& interner_;
    SampleSink& sink_;
    Places places_;
    std::shared_ptr<Descriptor> perf_map_folder_;
    std::vector<std::shared_ptr<JitProcess>> processes_;
    u64 round_ = 1;
    /// Of the processes that are no longer followed.
    Nameless nameless_;
};

}  // namespace kprof::runtimes
