#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"
#include "profile/interner.hpp"
#include "profile/tally.hpp"
#include "runtimes/jit_symbols.hpp"

namespace kprof::runtimes {

/// The generated code of one process. Runtimes describe it late, often only as they exit, so its frames start without
/// names and are renamed as descriptions turn up.
class JitProcess {
public:
    /// `proc` is empty for a process that isn't running here and now. `unix_start` is a time before it began, or 0.
    JitProcess(i32 pid, const std::string& proc, u64 unix_start);

    /// Looks for the perf map in this folder; for processes of the past.
    void look_in(const std::string& folder);
    void use_jitdump(Descriptor file);
    /// Reads what the runtime has written since the last call.
    void read_descriptions();

    FrameId frame(RuntimeAddress address, u64 time, bool is_leaf, Interner& interner);
    /// Gives each frame the name that is now known to be right.
    void settle(Profile& profile, Interner& interner, SampleSink& sink);

    /// Samples whose leaf is here and has no name: never described, and described in conflicting ways.
    [[nodiscard]] std::pair<u64, u64> unnamed_samples(const Profile& profile) const;

private:
    struct Site {
        u64 address = 0;
        FrameId frame = unknown_frame;
        const JitSymbols::Code* code = nullptr;
        u64 first_time = 0;
        u64 last_time = 0;
        u64 samples = 0;
    };
    struct Source {
        Descriptor file;
        u64 position = 0;
    };

    void open_perf_map();
    FunctionId function_for(const JitSymbols::Code* code, Interner& interner) const;

    i32 pid_;
    /// As the process itself sees them.
    i32 own_pid_;
    Descriptor temporary_folder_;
    std::optional<uid_t> owner_;
    u64 unix_start_;
    Source perf_map_;
    Source jitdump_;
    JitSymbols symbols_;
    u64 revision_ = 0;
    u64 settled_revision_ = 0;
    std::vector<Site> sites_;
    /// The newest site at each address, and the revision at which its code was last looked up.
    WordMap<std::pair<size_t, u64>> current_;
};

}  // namespace kprof::runtimes
