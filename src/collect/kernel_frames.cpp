#include "collect/kernel_frames.hpp"

#include "kernel/slide.hpp"

namespace kprof::collect {

void KernelFrames::note_symbol(const events::KernelSymbolRecord& symbol) {
    if (symbol.start + symbol.size <= symbol.start) return;
    auto first = generated_.lower_bound(symbol.start);
    if (first != generated_.begin() && symbol.start - std::prev(first)->first < std::prev(first)->second.size) --first;
    generated_.erase(first, generated_.lower_bound(symbol.start + symbol.size));
    if (!symbol.removed) generated_[symbol.start] = symbol;
}

bool KernelFrames::has_generated(RuntimeAddress start, u64 size) const {
    const auto after = generated_.lower_bound(start + size);
    return after != generated_.begin() && std::prev(after)->first + std::prev(after)->second.size > start;
}

const events::KernelSymbolRecord* KernelFrames::generated_at(RuntimeAddress address) const {
    return has_generated(address, 1) ? &std::prev(generated_.upper_bound(address))->second : nullptr;
}

std::optional<FrameId> KernelFrames::generated_frame(RuntimeAddress address) {
    const events::KernelSymbolRecord* found = generated_at(address);
    if (found == nullptr) return std::nullopt;
    const events::KernelSymbolRecord& symbol = *found;
    const ImageId image = interner_.image({.name = symbol.name.starts_with("bpf_") ? "[bpf]" : "[trampoline]",
                                           .kind = ImageKind::bpf,
                                           .space = Space::kernel,
                                           .addressing = Addressing::start,
                                           .naming = Naming::full});
    return interner_.frame({.function = interner_.function(image, symbol.name, 0), .address = address - symbol.start});
}

FrameId KernelFrames::nameless_frame(const Image& image, u64 address) {
    return interner_.frame({.function = interner_.function(interner_.image(image), ""), .address = address});
}

FrameId KernelFrames::anchored_frame(const Image& kernel, RuntimeAddress address, Processor processor) {
    // x86-64 keeps its own text in this gigabyte. The distance to anything outside it would give the base away.
    constexpr RuntimeAddress window{0xffffffff80000000};
    constexpr u64 window_size = u64{1} << 30;
    // On AArch64 the first address may be a module's. Those are within 2 GiB of the kernel, and move with it.
    const bool is_anywhere = processor == Processor::aarch64;
    const u64 margin = is_anywhere ? u64{4} << 30 : u64{128} << 20;
    const u64 step = kernel::slide_step(processor);
    Image image = kernel;
    image.addressing = Addressing::anchor;
    image.naming = Naming::none;
    if (is_anywhere ? !is_kernel_address(address.value) : address - window >= window_size) return nameless_frame(image);
    if (!anchor_) anchor_ = RuntimeAddress{address.value / step * step - margin};
    return nameless_frame(image, address - *anchor_ < 2 * margin ? address - *anchor_ : no_address);
}

}  // namespace kprof::collect
