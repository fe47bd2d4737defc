#include "profile/python_stacks.hpp"

#include "base/error.hpp"
#include "profile/interner.hpp"

namespace kprof {

std::vector<bool> python_functions(const Profile& profile) {
    std::vector<bool> found;
    found.reserve(profile.functions.size());
    for (const Function& function : profile.functions)
        found.push_back(
            profile.images[function.image].kind == ImageKind::python ||
            (profile.images[function.image].kind == ImageKind::anonymous && function.name.starts_with("py::")));
    return found;
}

std::vector<bool> interpreter_functions(const Profile& profile) {
    std::vector<bool> is_interpreter(profile.images.size());
    for (FrameId id = 0; id < profile.frames.size(); ++id) {
        const FrameId host = profile.frames[id].host;
        if (host != unknown_frame && profile.is_python(id)) is_interpreter[profile.function_of(host).image] = true;
    }
    std::vector<bool> found;
    found.reserve(profile.functions.size());
    for (const Function& function : profile.functions) found.push_back(is_interpreter[function.image]);
    return found;
}

std::vector<FrameId> innermost_frames(const Profile& profile, const std::vector<bool>& functions) {
    std::vector<FrameId> innermost(profile.stacks.size());
    for (StackId id = 1; id < innermost.size(); ++id) {
        const auto [caller, frame] = profile.stacks[id];
        innermost[id] = functions[profile.frames[frame].function] ? frame : innermost[caller];
    }
    return innermost;
}

bool lacks_hosts(const Profile& profile) {
    if (!profile.has_python()) return false;
    // Beyond a cut there are none to have.
    const std::vector<std::optional<CutReason>> cut = profile.cut_stacks();
    return std::any_of(profile.samples.begin(), profile.samples.end(), [&](const Sample& sample) {
        StackId stack = sample.stack;
        while (stack != empty_stack && !profile.is_python(profile.leaf(stack))) stack = profile.stacks[stack].caller;
        return stack != empty_stack && !cut[stack] && profile.frames[profile.leaf(stack)].host == unknown_frame;
    });
}

void keep_native_frames(Profile& profile) {
    if (!profile.has_python()) return;
    if (lacks_hosts(profile))
        fail(
            "this export has Python's frames in place of the interpreter's own, so its native stacks can't be had; use "
            "the trace, or export that with --frames native");
    const std::vector<StackNode> before = std::exchange(profile.stacks, {StackNode{}});
    Interner interner(profile);
    std::vector<StackId> moved(before.size());
    for (StackId id = 1; id < before.size(); ++id) {
        const auto [caller, frame] = before[id];
        StackId& stack = moved[id] = moved[caller];
        const FrameId native = profile.is_python(frame) ? profile.frames[frame].host : frame;
        if ((native != frame && native == unknown_frame) || is_of_python(profile.frames[frame].cut)) continue;
        Frame alone = profile.frames[native];
        if (const FrameId trampoline = std::exchange(alone.host, unknown_frame)) {
            stack = interner.stack(interner.stack(stack, trampoline), interner.frame(alone));
        } else {
            stack = interner.stack(stack, native);
        }
    }
    for (Sample& sample : profile.samples) sample.stack = moved[sample.stack];
}

}  // namespace kprof
