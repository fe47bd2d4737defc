#pragma once

#include <string>
#include <vector>

#include "profile/interner.hpp"
#include "profile/tally.hpp"
#include "runtimes/catalogue.hpp"
#include "runtimes/code_names.hpp"
#include "runtimes/jitdump.hpp"
#include "runtimes/perf_map.hpp"

namespace kprof::runtimes {

class JitProcess;

/// Where a forked process has its generated code from.
struct Inheritance {
    std::shared_ptr<JitProcess> parent;
    u64 time = 0;
};

/// The generated code of one process. Runtimes describe it late, often only as they exit, so its frames start without
/// names and are renamed as descriptions turn up.
class JitProcess {
public:
    /// Samples whose leaf is here and has no name.
    struct Unnamed {
        u64 undescribed = 0;
        u64 disputed = 0;
    };

    /// A frame of a sample.
    struct Visit {
        RuntimeAddress address;
        /// When its memory was made executable, or 0.
        u64 mapped_at = 0;
        u64 time = 0;
        bool is_leaf = false;
    };

    const Runtime* runtime = nullptr;
    /// It was started without the option that keeps frame pointers.
    bool drops_frames = false;

    JitProcess(Profile& profile, Interner& interner, i32 pid, std::optional<PerfMap> map, Inheritance inheritance)
        : profile_(profile),
          interner_(interner),
          pid_(pid),
          perf_map_(std::move(map)),
          inheritance_(std::move(inheritance)) {}

    void use_jitdump(Descriptor file);
    /// Reads what the runtime has written, once for each value of `round`.
    void read_descriptions(u64 round);
    [[nodiscard]] i32 pid() const { return pid_; }
    [[nodiscard]] bool was_sampled() const { return !uses_.empty(); }
    [[nodiscard]] const Inheritance& inheritance() const { return inheritance_; }
    [[nodiscard]] bool describes_itself() const { return (perf_map_ && perf_map_->exists()) || has_jitdump(); }
    [[nodiscard]] bool has_jitdump() const { return static_cast<bool>(jitdump_file_); }
    [[nodiscard]] bool has_descriptions() const { return describes_itself() || inheritance_.parent; }
    /// In one of CPython's trampolines, which keep no frame pointer, how far above the stack pointer its frame ends;
    /// elsewhere 0. Several threads may ask at once.
    [[nodiscard]] u64 trampoline_frame(RuntimeAddress address) const;

    /// What was listed before a binary was mapped is of code that has made way for it.
    [[nodiscard]] bool names(const Visit& visit, bool is_binary);
    /// For code in a mapped file, `in_file` is the frame that it has without a name.
    FrameId frame(const Visit& visit, std::optional<FrameId> in_file = std::nullopt);
    /// Gives each frame the name that is known to be right, now that all samples up to `time` have come.
    void settle(u64 time, SampleSink& sink);
    /// The same, for the last time.
    void finish(SampleSink& sink);
    /// The same, for a process that goes on into another profile.
    void end_part(u64 time, SampleSink& sink);
    void forget_frames();
    /// So far.
    [[nodiscard]] Unnamed unnamed() const;

private:
    /// What the profile has for a site.
    struct Use {
        FrameId frame = unknown_frame;
        FunctionId nameless = unknown_function;
        u64 mapped_at = 0;
        u64 samples = 0;
    };

    void announce(Announcement code);
    [[nodiscard]] CodeNames::Name inherited_name(u64 address, u64 mapped_at) const;
    void supply_inherited_names();
    FunctionId function_of(size_t site);

    Profile& profile_;
    Interner& interner_;
    i32 pid_;
    std::optional<PerfMap> perf_map_;
    Descriptor jitdump_file_;
    u64 jitdump_position_ = 0;
    Jitdump jitdump_;
    u64 round_ = 0;
    Inheritance inheritance_;

    CodeNames names_;
    std::vector<Use> uses_;
    std::optional<FunctionId> nameless_;
    /// Sizes by start.
    std::map<u64, u64> trampolines_;
};

}  // namespace kprof::runtimes
