#include "collect/stack_builder.hpp"

#include "base/limits.hpp"
#include "kernel/slide.hpp"

namespace kprof::collect {
namespace {

using events::Mode;

bool starts_a_thread(std::string_view name) {
    return name == "_start" || name == "main" || name.starts_with("__libc_start_") || name == "start_thread" ||
           name == "thread_start" || name == "clone" || name == "clone3" || name == "__clone3" ||
           name.starts_with("runtime.goexit") || name.starts_with("runtime.mstart") || name == "_dl_start_user";
}

}  // namespace

void StackBuilder::locate_user_chain(const PendingSample& sample) {
    for (const RuntimeAddress& entry : sample.user_chain) {
        const bool is_caller = &entry != sample.user_chain.data();
        const RuntimeAddress address = entry - (is_caller ? 1 : 0);
        const unwind::CodeRange* range = sample.record.mode == Mode::other ? nullptr : sample.code->find(address);
        // What the kernel found after following something that was no frame pointer is noise.
        if (range == nullptr && is_caller) break;
        draft_.user.push_back({address, range});
    }
}

/// A walk of frame pointers just stops, so the function that it stops in has to tell whether that is the root.
bool StackBuilder::ends_at_root(const PendingSample& sample) {
    const FrameId outermost = user_frame(sample, draft_.user.back(), false);
    const Image& image = profile_.image_of(outermost);
    const std::string& name = profile_.function_of(outermost).name;
    if (!name.empty()) return starts_a_thread(name);
    // A stripped `_start`, which on AArch64 is the last that the frame pointers lead to.
    constexpr u64 size_of_start = 96;
    const unwind::Location& place = draft_.user.back();
    const unwind::Module* module = place.range != nullptr ? place.range->module : nullptr;
    const u64 entry = module != nullptr && !image.name.ends_with(".so") ? module->binary.file().entry().value : 0;
    if (entry != 0 && place.address.value - place.range->bias - entry < size_of_start) return true;
    const bool is_c_library =
        image.name.starts_with("libc.") || image.name.starts_with("libc-") || image.name.starts_with("libpthread");
    return is_c_library && draft_.user.size() > 1;
}

FrameId StackBuilder::user_frame(const PendingSample& sample, const unwind::Location& place, bool is_leaf) {
    if (place.range == nullptr) return unknown_frame;
    const runtimes::JitProcess::Visit visit{place.address, place.range->mapped_at, sample.time, is_leaf};
    MappedImage* image = image_of(place.range);
    if (image == nullptr) return sample.jit ? sample.jit->frame(visit) : unknown_frame;
    const FrameId frame = images_.frame(*image, place.address.value - place.range->bias);
    // A runtime may keep its code in a file, of its own kind or without symbols.
    const bool is_described = sample.jit && profile_.function_of(frame).name.empty() &&
                              (image->files.archive || sample.jit->names(visit, image->module != nullptr));
    return is_described ? sample.jit->frame(visit, frame) : frame;
}

void StackBuilder::prefetch_frames(const PendingSample& sample) {
    // The outer ones are mostly those of the sample before.
    constexpr size_t innermost = 16;
    for (const unwind::Location& place :
         std::span(sample.user_frames).first(std::min(sample.user_frames.size(), innermost))) {
        if (const MappedImage* image = image_of(place.range))
            image->frames.prefetch(place.address.value - place.range->bias);
    }
}

StackId StackBuilder::add_cut(StackId stack, std::optional<CutReason> reason) {
    if (!reason) return stack;
    innermost_cut_ = reason;
    FrameId& frame = cut_frames_[static_cast<size_t>(*reason)];
    if (frame == unknown_frame) frame = interner_.frame({.function = cut_function, .cut = *reason});
    return interner_.stack(stack, frame);
}

StackId StackBuilder::add_user_frames(const PendingSample& sample, StackId stack) {
    std::vector<Step>& last = last_stacks_[sample.record.cpu % last_stacks_.size()];
    // A perf map names code for its own process alone.
    const u64 namer = sample.jit ? static_cast<u64>(sample.jit->pid()) : 0;
    bool shared = !last.empty() && last.front().stack == stack && last.front().address == namer;
    last.resize(shared ? last.size() : 0);
    if (!shared) last.push_back({.stack = stack});
    // Should a table turn out to be full, the steps are left unfinished and must match no later stack.
    last.front().address = ~namer;
    size_t depth = 1;
    size_t shared_depth = 0;
    // Interning is quicker with no other work between its steps, so all the frames are found first.
    for (auto place = draft_.user.rbegin(); place != draft_.user.rend(); ++place, ++depth) {
        // What has no module may be named by each process in its own way.
        const bool is_plain =
            place->range != nullptr && (place->range->module != nullptr || !sample.jit) && !place->gap_above;
        const MappedImage* image = is_plain ? image_of(place->range) : nullptr;
        const Step step{image != nullptr ? image->serial : 0,
                        image != nullptr ? place->address.value - place->range->bias : 0};
        shared = shared && image != nullptr && depth < last.size() && last[depth].image == step.image &&
                 last[depth].address == step.address;
        if (shared) {
            shared_depth = depth;
            continue;
        }
        const bool is_leaf = depth == draft_.user.size() && draft_.kernel.empty();
        last.resize(depth);
        last.push_back({step.image, step.address, user_frame(sample, *place, is_leaf)});
    }
    stack = last[shared_depth].stack;
    for (depth = shared_depth + 1; depth <= draft_.user.size(); ++depth) {
        const std::optional<CutReason> gap = draft_.user[draft_.user.size() - depth].gap_above;
        last[depth].stack = stack = interner_.stack(add_cut(stack, gap), last[depth].frame);
    }
    last.front().address = namer;
    return stack;
}

FrameId StackBuilder::with_host(FrameId frame, FrameId host) {
    if (host == unknown_frame) return frame;
    Frame hosted = profile_.frames[frame];
    hosted.host = host;
    return interner_.frame(hosted);
}

StackId StackBuilder::add_frames_with_python(const PendingSample& sample, StackId stack) {
    auto next = draft_.python.rbegin();
    const auto is_due = [&](size_t position) { return next != draft_.python.rend() && next->host >= position; };
    const auto add_run = [&](size_t position, FrameId host) {
        if (next == draft_.python.rbegin()) stack = add_cut(stack, draft_.python_cut);
        while (is_due(position)) {
            const FrameId frame = next++->frame;
            stack = interner_.stack(stack, is_due(position) ? frame : with_host(frame, host));
        }
    };
    if (is_due(draft_.user.size())) add_run(draft_.user.size(), unknown_frame);
    FrameId trampoline = unknown_frame;
    for (size_t position = draft_.user.size(); position-- > 0;) {
        const unwind::Location& place = draft_.user[position];
        stack = add_cut(stack, place.gap_above);
        const FrameId frame = user_frame(sample, place, position == 0 && draft_.kernel.empty());
        if (is_due(position)) {
            add_run(position, with_host(frame, std::exchange(trampoline, unknown_frame)));
        } else if (position > 0 && is_due(position - 1) && sample.is_trampoline(place)) {
            trampoline = frame;
        } else {
            stack = interner_.stack(stack, frame);
        }
    }
    return stack;
}

bool StackBuilder::is_kernel_entry(FrameId frame) {
    if (frame >= kernel_entries_.size()) kernel_entries_.resize(profile_.frames.size());
    std::optional<bool>& is_entry = kernel_entries_[frame];
    if (!is_entry) is_entry = kernel::interrupts_kernel(profile_.function_of(frame).name);
    return *is_entry;
}

/// On AArch64 the kernel's own walk skips the caller of a function without a frame. That is the one in the link
/// register, which otherwise leads back into the function itself or to the next of the chain.
void StackBuilder::add_caller_of_leaf(u64 link_register, u64 time) {
    constexpr u64 kernel_bit = u64{1} << 55;
    constexpr u64 below_signature = (u64{1} << 39) - 1;
    std::vector<RuntimeAddress>& chain = draft_.kernel;
    if (chain.size() < 2 || (link_register & kernel_bit) == 0 || link_register % 4 != 0) return;
    const RuntimeAddress link{(link_register & below_signature) | (chain.front().value & ~below_signature)};
    if (link == chain[1]) return;
    const binary::Extent leaf = kernel_.symbol_for(chain.front(), time);
    const binary::Extent caller = kernel_.symbol_for(link, time);
    if (!leaf.name.empty() && !caller.name.empty() && caller.start != leaf.start && caller.start != link.value &&
        !kernel::interrupts_kernel(leaf.name))
        chain.insert(chain.begin() + 1, link);
}

StackId StackBuilder::add_kernel_frames(u64 time, StackId stack) {
    // A hidden kernel's addresses count from the first that it is asked for, and the outermost is surely its own.
    if (kernel_entries_.empty() && draft_.kernel.size() > 1) kernel_.frame(draft_.kernel.back() - 1, time);
    kernel_frames_.clear();
    bool is_caller = false;
    for (const RuntimeAddress address : draft_.kernel) {
        kernel_frames_.push_back(kernel_.frame(address - (is_caller ? 1 : 0), time));
        // Above an interrupt's entry code is the instruction that was interrupted, not one after a call.
        is_caller = !is_kernel_entry(kernel_frames_.back());
    }
    for (auto frame = kernel_frames_.rbegin(); frame != kernel_frames_.rend(); ++frame)
        stack = interner_.stack(stack, *frame);
    return stack;
}

void StackBuilder::draft(PendingSample& sample, bool expects_user_frames) {
    const events::SampleRecord& record = sample.record;
    const bool is_one_chain = sample.user_part == PendingSample::UserPart::came_with_it;
    const bool chain_is_cut =
        sample.kernel_chain.size() + (is_one_chain ? sample.user_chain.size() : 0) >= options_.longest_chain;
    draft_.kernel.swap(sample.kernel_chain);
    draft_.kernel_cut =
        chain_is_cut && sample.user_chain.empty() ? std::optional(CutReason::chain_limit) : std::nullopt;
    draft_.user.swap(sample.user_frames);
    if (draft_.user.empty()) {
        locate_user_chain(sample);
        sample.ending = {CutReason::frame_pointers, true};
        // Registers that couldn't be unwound mean that there are user frames, unseen.
        if (draft_.user.empty())
            sample.ending = {record.registers.empty() ? std::nullopt : std::optional(CutReason::unknown)};
        if (!expects_user_frames || (is_one_chain && record.callchain.empty() && record.registers.empty()))
            sample.ending = {};
        if (sample.user_part == PendingSample::UserPart::never_came) sample.ending = {CutReason::unknown};
    }
    draft_.user_cut = sample.ending.cut;
    if (draft_.user_cut == CutReason::copy_size && !record.stack_filled) draft_.user_cut = CutReason::untouched_stack;
    if (!draft_.user_cut || !sample.ending.with_chain) return;
    if (chain_is_cut && draft_.user.size() >= sample.user_chain.size()) {
        draft_.user_cut = CutReason::chain_limit;
    } else if (ends_at_root(sample)) {
        draft_.user_cut.reset();
    } else if (const unwind::CodeRange* last = draft_.user.back().range;
               last != nullptr && last->owner && last->module == nullptr) {
        // It may well be the root.
        draft_.user_cut = CutReason::missing_file;
    }
}

FrameId StackBuilder::guest_frame(const events::SampleRecord& record) {
    const bool is_kernel = record.mode == Mode::guest_kernel;
    const ImageId image = interner_.image({.name = is_kernel ? std::string(guest_kernel_image_name) : "[guest user]",
                                           .path = std::to_string(record.task.pid),
                                           .kind = ImageKind::guest,
                                           .space = is_kernel ? Space::kernel : Space::user,
                                           .addressing = Addressing::runtime,
                                           .naming = is_kernel ? Naming::none : Naming::full});
    // Nothing tells the guest's processes apart, so their addresses mean nothing.
    return interner_.frame(
        {.function = interner_.function(image, ""), .address = is_kernel ? record.ip.value : no_address});
}

StackBuilder::Result StackBuilder::build(PendingSample& sample, bool expects_user_frames) {
    // Its registers and its stack are the host's, and are no callers of the guest's code.
    if (sample.record.is_in_guest()) return {interner_.stack(empty_stack, guest_frame(sample.record))};
    draft(sample, expects_user_frames);
    add_caller_of_leaf(sample.record.link_register, sample.time);
    for (const StackPass& pass : options_.passes) pass(sample, draft_);
    draft_.kernel.resize(std::min(draft_.kernel.size(), limits::stack_depth / 4));
    draft_.user.resize(std::min(draft_.user.size(), limits::stack_depth / 2));

    innermost_cut_.reset();
    const StackId root = add_cut(empty_stack, draft_.user_cut);
    const StackId user = draft_.python.empty() ? add_user_frames(sample, root) : add_frames_with_python(sample, root);
    const StackId stack = sample.has_left_kernel ? interner_.stack(user, kernel_.placeless_frame())
                                                 : add_kernel_frames(sample.time, add_cut(user, draft_.kernel_cut));
    const unwind::CodeRange* last = draft_.user_cut && !draft_.user.empty() ? draft_.user.back().range : nullptr;
    return {stack, innermost_cut_, last != nullptr && last->module != nullptr && last->module->binary.is_go(),
            draft_.python_outcome};
}

StackBuilder::Result StackBuilder::build_call(PendingSample& sample, bool has_stack, bool wants_stack) {
    const TimedCall& call = sample.call.value();
    Result result;
    if (has_stack && wants_stack) {
        result = build(sample, true);
        if (!call.is_seen_from_caller) result.stack = profile_.stacks[result.stack].caller;
    } else if (wants_stack) {
        result.stack = only_cut(*(result.cut = CutReason::rapid_calls));
    }
    result.stack = interner_.stack(result.stack, call.function);
    return result;
}

}  // namespace kprof::collect
