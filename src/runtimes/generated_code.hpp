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

    GeneratedCode(Profile& profile, Interner& interner, SampleSink& sink, Places places)
        : profile_(profile), interner_(interner), sink_(sink), places_(std::move(places)) {}

    static bool is_jitdump(std::string_view path);

    /// `started` is in monotonic time, or 0. The process is followed for as long as the caller keeps the result.
    std::shared_ptr<JitProcess> follow(i32 pid, u64 started);
    /// Reads what the runtime has written, once for each batch of samples.
    void refresh(JitProcess& process);
    void end_batch() { refreshed_.clear(); }
    /// Renames the frames whose code has been described since.
    void settle();
    /// Warns if a noticeable part of all `samples` stayed without a name.
    void advise(u64 samples);

private:
    Profile& profile_;
    Interner& interner_;
    SampleSink& sink_;
    Places places_;
    std::vector<std::shared_ptr<JitProcess>> processes_;
    std::vector<const JitProcess*> refreshed_;
    u64 undescribed_samples_ = 0;
    u64 ambiguous_samples_ = 0;
};

}  // namespace kprof::runtimes
