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
    kernel_chain_.clear();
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
        if (mode == Mode::kernel && record.mode == Mode::kernel) kernel_chain_.push_back({entry});
        if (mode == Mode::user) user_chain_.push_back({entry});
    }
    // The first entry repeats the sampled address, except that a precise event knows it better.
    std::vector<RuntimeAddress>& innermost = record.mode == Mode::kernel ? kernel_chain_ : user_chain_;
    innermost.resize(std::max<size_t>(innermost.size(), 1));
    innermost.front() = record.ip;
    return entries;
}

void StackBuilder::locate_user_chain(PendingSample& sample) {
    for (const RuntimeAddress& entry : user_chain_) {
        const bool is_caller = &entry != user_chain_.data();
        const RuntimeAddress address = entry - (is_caller ? 1 : 0);
        const unwind::CodeRange* range = sample.record.mode == Mode::other ? nullptr : sample.code->find(address);
        // What the kernel found after following something that was no frame pointer is noise.
        if (range == nullptr && is_caller) break;
        sample.user_frames.push_back({address, range});
    }
}

/// A walk of frame pointers just stops, so the function that it stops in has to tell whether that is the root.
bool StackBuilder::ends_at_root(const PendingSample& sample) {
    const FrameId outermost = user_frame(sample, sample.user_frames.back(), false);
    const Image& image = profile_.image_of(outermost);
    const std::string& name = profile_.function_of(outermost).name;
    if (!name.empty()) return starts_a_thread(name);
    const bool is_c_library =
        image.name.starts_with("libc.") || image.name.starts_with("libc-") || image.name.starts_with("libpthread");
    return is_c_library && sample.user_frames.size() > 1;
}

FrameId StackBuilder::user_frame(const PendingSample& sample, const unwind::Location& place, bool is_leaf) {
    if (place.range == nullptr) return unknown_frame;
    if (place.range->image)
        return images_.frame(*static_cast<MappedImage*>(place.range->image.get()),
                             place.address.value - place.range->bias);
    return sample.jit ? sample.jit->frame(place.address, sample.time, is_leaf, interner_) : unknown_frame;
}

StackId StackBuilder::add_user_frames(const PendingSample& sample, StackId stack) {
    std::vector<Step>& last = last_stacks_[sample.record.cpu % last_stacks_.size()];
    bool shared = !last.empty() && last.front().stack == stack;
    last.resize(shared ? last.size() : 0);
    if (!shared) last.push_back({0, 0, stack});
    size_t depth = 1;
    for (auto place = sample.user_frames.rbegin(); place != sample.user_frames.rend(); ++place, ++depth) {
        const auto* image =
            place->range != nullptr ? static_cast<const MappedImage*>(place->range->image.get()) : nullptr;
        const Step step{image != nullptr ? image->serial : 0,
                        image != nullptr ? place->address.value - place->range->bias : 0};
        shared = shared && image != nullptr && depth < last.size() && last[depth].image == step.image &&
                 last[depth].address == step.address;
        if (!shared) {
            const bool is_leaf = depth == sample.user_frames.size() && kernel_chain_.empty();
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
    for (const RuntimeAddress address : kernel_chain_) {
        kernel_frames_.push_back(kernel_.frame(address - (is_caller ? 1 : 0), time));
        // Above an interrupt's entry code is the instruction that was interrupted, not one after a call.
        is_caller = !profile_.function_of(kernel_frames_.back()).name.starts_with("asm_");
    }
    for (auto frame = kernel_frames_.rbegin(); frame != kernel_frames_.rend(); ++frame)
        stack = interner_.stack(stack, *frame);
    return stack;
}

StackBuilder::Result StackBuilder::build(PendingSample& sample, bool expects_user_frames) {
    const events::SampleRecord& record = sample.record;
    const bool chain_is_cut = split_callchain(record) >= options_.longest_chain;
    const bool in_kernel = record.mode == Mode::kernel;
    std::vector<unwind::Location>& frames = sample.user_frames;
    if (!sample.unwound || frames.empty()) {
        locate_user_chain(sample);
        const bool has_stack = expects_user_frames && (!record.callchain.empty() || !record.registers.empty());
        sample.whole = !has_stack || frames.empty() || (!chain_is_cut && ends_at_root(sample));
        // Registers that couldn't be unwound mean that there are user frames, unseen.
        if (has_stack && frames.empty() && !record.registers.empty()) sample.whole = false;
    } else if (!in_kernel && frames.front().address != record.ip) {
        frames.front() = {record.ip, sample.code->find(record.ip)};
    }
    // During exec the registers are those of a program that no longer exists.
    if (in_kernel && frames.size() == 1 && frames.front().range == nullptr) {
        frames.clear();
        sample.whole = true;
    }
    const bool kernel_is_cut = chain_is_cut && user_chain_.empty();
    kernel_chain_.resize(std::min(kernel_chain_.size(), limits::stack_depth / 4));
    frames.resize(std::min(frames.size(), limits::stack_depth / 2));

    StackId stack = sample.whole ? empty_stack : interner_.stack(empty_stack, cut_frame);
    stack = add_user_frames(sample, stack);
    if (kernel_is_cut) stack = interner_.stack(stack, cut_frame);
    return {add_kernel_frames(sample.time, stack), !sample.whole || kernel_is_cut};
}

}  // namespace kprof::collect
