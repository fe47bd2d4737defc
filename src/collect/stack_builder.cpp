#include "collect/stack_builder.hpp"

#include <linux/perf_event.h>

#include "base/limits.hpp"

namespace kprof::collect {
namespace {

using events::Mode;

bool starts_a_thread(std::string_view name) {
    return name == "_start" || name == "main" || name.starts_with("__libc_start_") || name == "start_thread" ||
           name == "clone" || name == "clone3" || name == "__clone3" || name.starts_with("runtime.goexit") ||
           name.starts_with("runtime.mstart") || name == "_dl_start_user";
}

}  // namespace

size_t StackBuilder::split_callchain(const events::SampleRecord& record) {
    draft_.kernel.clear();
    user_chain_.clear();
    size_t entries = 0;
    Mode mode = record.mode;
    for (ByteReader in(record.callchain, options_.byte_order); !in.empty();) {
        const u64 entry = in.read<u64>();
        if (entry >= static_cast<u64>(PERF_CONTEXT_MAX)) {
            mode = entry == static_cast<u64>(PERF_CONTEXT_KERNEL) ? Mode::kernel
                   : entry == static_cast<u64>(PERF_CONTEXT_USER) ? Mode::user
                                                                  : Mode::other;
            continue;
        }
        ++entries;
        if (mode == Mode::kernel && record.mode == Mode::kernel) draft_.kernel.push_back({entry});
        if (mode == Mode::user) user_chain_.push_back({entry});
    }
    // The first entry repeats the sampled address, except that a precise event knows it better.
    std::vector<RuntimeAddress>& innermost = record.mode == Mode::kernel ? draft_.kernel : user_chain_;
    innermost.resize(std::max<size_t>(innermost.size(), 1));
    innermost.front() = record.ip;
    return entries;
}

void StackBuilder::locate_user_chain(const PendingSample& sample) {
    for (const RuntimeAddress& entry : user_chain_) {
        const bool is_caller = &entry != user_chain_.data();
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
    const bool is_c_library =
        image.name.starts_with("libc.") || image.name.starts_with("libc-") || image.name.starts_with("libpthread");
    return is_c_library && draft_.user.size() > 1;
}

FrameId StackBuilder::user_frame(const PendingSample& sample, const unwind::Location& place, bool is_leaf) {
    if (place.range == nullptr) return unknown_frame;
    if (MappedImage* image = image_of(place.range))
        return images_.frame(*image, place.address.value - place.range->bias);
    return sample.jit ? sample.jit->frame(place.address, sample.time, is_leaf, interner_) : unknown_frame;
}

StackId StackBuilder::add_user_frames(const PendingSample& sample, StackId stack) {
    std::vector<Step>& last = last_stacks_[sample.record.cpu % last_stacks_.size()];
    bool shared = !last.empty() && last.front().stack == stack;
    last.resize(shared ? last.size() : 0);
    if (!shared) last.push_back({0, 0, stack});
    size_t depth = 1;
    for (auto place = draft_.user.rbegin(); place != draft_.user.rend(); ++place, ++depth) {
        const MappedImage* image = image_of(place->range);
        const Step step{image != nullptr ? image->serial : 0,
                        image != nullptr ? place->address.value - place->range->bias : 0};
        shared = shared && image != nullptr && depth < last.size() && last[depth].image == step.image &&
                 last[depth].address == step.address;
        if (!shared) {
            const bool is_leaf = depth == draft_.user.size() && draft_.kernel.empty();
            last.resize(depth);
            last.push_back({step.image, step.address, interner_.stack(stack, user_frame(sample, *place, is_leaf))});
        }
        stack = last[depth].stack;
    }
    return stack;
}

StackId StackBuilder::add_kernel_frames(u64 time, StackId stack) {
    kernel_frames_.clear();
    bool is_caller = false;
    for (const RuntimeAddress address : draft_.kernel) {
        kernel_frames_.push_back(kernel_.frame(address - (is_caller ? 1 : 0), time));
        // Above an interrupt's entry code is the instruction that was interrupted, not one after a call.
        is_caller = !profile_.function_of(kernel_frames_.back()).name.starts_with("asm_");
    }
    for (auto frame = kernel_frames_.rbegin(); frame != kernel_frames_.rend(); ++frame)
        stack = interner_.stack(stack, *frame);
    return stack;
}

void StackBuilder::draft(PendingSample& sample, bool expects_user_frames) {
    const events::SampleRecord& record = sample.record;
    const bool chain_is_cut = split_callchain(record) >= options_.longest_chain;
    draft_.kernel_is_whole = !chain_is_cut || !user_chain_.empty();
    draft_.user.swap(sample.user_frames);
    draft_.user_is_whole = sample.whole;
    if (!draft_.user.empty()) return;

    locate_user_chain(sample);
    if (!expects_user_frames || (record.callchain.empty() && record.registers.empty())) {
        draft_.user_is_whole = true;
    } else if (draft_.user.empty()) {
        // Registers that couldn't be unwound mean that there are user frames, unseen.
        draft_.user_is_whole = record.registers.empty();
    } else {
        draft_.user_is_whole = !chain_is_cut && ends_at_root(sample);
    }
}

StackBuilder::Result StackBuilder::build(PendingSample& sample, bool expects_user_frames) {
    draft(sample, expects_user_frames);
    for (const StackPass& pass : options_.passes) pass(sample, draft_);
    draft_.kernel.resize(std::min(draft_.kernel.size(), limits::stack_depth / 4));
    draft_.user.resize(std::min(draft_.user.size(), limits::stack_depth / 2));

    StackId stack = draft_.user_is_whole ? empty_stack : interner_.stack(empty_stack, cut_frame);
    stack = add_user_frames(sample, stack);
    if (!draft_.kernel_is_whole) stack = interner_.stack(stack, cut_frame);
    return {add_kernel_frames(sample.time, stack), !draft_.user_is_whole || !draft_.kernel_is_whole};
}

}  // namespace kprof::collect
