#pragma once

#include <array>
#include <vector>

#include "collect/kernel_frames.hpp"
#include "collect/stack_passes.hpp"
#include "collect/user_images.hpp"

namespace kprof::collect {

/// Joins a sample's user and kernel frames into one interned stack.
class StackBuilder {
public:
    struct Options {
        std::endian byte_order = std::endian::native;
        /// The depth at which the kernel cuts a callchain.
        size_t longest_chain = 127;
        std::vector<StackPass> passes = usual_passes();
    };
    struct Result {
        StackId stack = empty_stack;
        /// The innermost reason.
        std::optional<CutReason> cut;
        bool ends_in_go = false;
        PythonOutcome python = PythonOutcome::not_in_python;
    };

    StackBuilder(Profile& profile, Interner& interner, UserImages& images, KernelFrames& kernel, Options options)
        : profile_(profile), interner_(interner), images_(images), kernel_(kernel), options_(std::move(options)) {}

    void add_pass(StackPass pass) { options_.passes.push_back(std::move(pass)); }
    /// `expects_user_frames` is false where the event was told to leave them out.
    Result build(PendingSample& sample, bool expects_user_frames);
    /// For the return of a timed call. `has_stack` is false if the probe couldn't take one; `wants_stack` if none is.
    Result build_call(PendingSample& sample, bool has_stack, bool wants_stack);
    /// For the sample that is built next.
    static void prefetch_frames(const PendingSample& sample);
    StackId only_cut(CutReason reason) { return add_cut(empty_stack, reason); }
    void forget_stacks() { last_stacks_ = {}; }
    void forget_frames() {
        forget_stacks();
        cut_frames_ = {};
        kernel_entries_.clear();
    }

private:
    /// One frame of the last stack on a CPU. The next usually shares its outer frames, which then need no look-up.
    struct Step {
        u32 image = 0;
        u64 address = 0;
        FrameId frame = unknown_frame;
        StackId stack = empty_stack;
    };

    void locate_user_chain(const PendingSample& sample);
    void draft(PendingSample& sample, bool expects_user_frames);
    [[nodiscard]] bool ends_at_root(const PendingSample& sample);
    FrameId user_frame(const PendingSample& sample, const unwind::Location& place, bool is_leaf);
    StackId add_cut(StackId stack, std::optional<CutReason> reason);
    StackId add_user_frames(const PendingSample& sample, StackId stack);
    FrameId with_host(FrameId frame, FrameId host);
    StackId add_frames_with_python(const PendingSample& sample, StackId stack);
    bool is_kernel_entry(FrameId frame);
    FrameId guest_frame(const events::SampleRecord& record);
    void add_caller_of_leaf(u64 link_register, u64 time);
    StackId add_kernel_frames(u64 time, StackId stack);

    Profile& profile_;
    Interner& interner_;
    UserImages& images_;
    KernelFrames& kernel_;
    Options options_;
    StackDraft draft_;
    std::optional<CutReason> innermost_cut_;
    std::array<FrameId, cut_reasons.size()> cut_frames_{};

    std::vector<FrameId> kernel_frames_;
    /// By frame; nothing until it is asked for.
    std::vector<std::optional<bool>> kernel_entries_;
    std::array<std::vector<Step>, 64> last_stacks_;
};

}  // namespace kprof::collect
