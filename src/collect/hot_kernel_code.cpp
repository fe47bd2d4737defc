#include "collect/hot_kernel_code.hpp"

#include <charconv>
#include <set>

#include "base/clock.hpp"
#include "base/processor.hpp"
#include "binary/aarch64/word.hpp"

namespace kprof::collect {
namespace {

bool is_padding(const binary::Instruction& instruction) {
    return instruction.mnemonic() == "int3" || instruction.mnemonic() == "nop" || instruction.text == "add [rax], al" ||
           instruction.text == ".inst 0x00000000" || instruction.mnemonic() == "udf" ||
           instruction.flow == binary::Instruction::Flow::undecoded;
}

/// AArch64 keeps pointers among the code, before a function that can be traced and after a BPF program. No instruction
/// looks like the upper half of one.
std::string without_pointers(std::string code) {
    for (size_t at = 0; this_processor == Processor::aarch64 && at + 8 <= code.size(); at += 4) {
        if (is_kernel_address(ByteReader(Bytes(code).substr(at)).read<u64>())) code.replace(at, 8, 8, '\0');
    }
    return code;
}

/// AArch64 builds an address from a negative number and `movk`, 16 bits at a time.
void hide_pieces_of_addresses(std::vector<binary::Instruction>& code) {
    std::set<std::string> in_pieces;
    for (auto each = code.rbegin(); each != code.rend(); ++each) {
        const std::string_view name = each->mnemonic();
        const size_t value = each->text.find(", #");
        if (!name.starts_with("mov") || value == std::string::npos || each->text[name.size() + 1] != 'x') continue;
        const std::string target = each->text.substr(name.size(), value - name.size());
        if (name == "movk") in_pieces.insert(target);
        if (name == "movk" || in_pieces.erase(target) != 0)
            each->text.replace(value, std::string::npos, ", <constant>");
    }
}

}  // namespace

void HotKernelCode::note(const Sample& sample) {
    if (profile_.events[sample.event].kind != EventKind::sampled) return;
    samples_.resize(profile_.frames.size());
    ++samples_[profile_.leaf(sample.stack)];
}

void HotKernelCode::copy(bool is_early) {
    constexpr u64 fewest_samples = 3;
    // The kernel's own code stays, and on an idle machine nearly every function is hot for a while.
    constexpr u64 fewest_of_lasting_code = 30;
    if (memory_ && !memory_->is_readable()) return;
    std::map<FunctionId, u64> by_function;
    u64 busy = 0;
    u64 idle = 0;
    for (FrameId frame = 0; frame < samples_.size(); ++frame) {
        if (samples_[frame] == 0 || profile_.image_of(frame).space == Space::user) continue;
        by_function[profile_.frames[frame].function] += samples_[frame];
    }
    for (const auto& [function, samples] : by_function)
        (runs_only_when_idle(profile_.functions[function].name) ? idle : busy) += samples;
    for (const auto& [function, samples] : by_function) {
        const bool can_wait = is_early && profile_.images[profile_.functions[function].image].kind == ImageKind::kernel;
        const u64 least = std::max({can_wait ? fewest_of_lasting_code : fewest_samples, busy / 200, idle / 2000});
        if (samples < least || !copied_.insert(function).second) continue;
        if (!memory_) memory_.emplace(proc_);
        if (!memory_->is_readable()) return;
        // A module counts as loaded only until it was last seen.
        now_ = monotonic_time();
        kernel_.look_at_modules();
        kernel_.refresh();
        const auto place = kernel_.place_of(function, now_);
        try {
            auto instructions = place ? instructions_of(*place) : std::vector<RunningCode::Instruction>();
            if (!instructions.empty()) profile_.running_code.push_back({function, std::move(instructions)});
        } catch (const Error& error) {
            profile_.warnings.add(fmt::format("the kernel's running code was not kept: {}", error.what()));
        }
    }
}

std::vector<RunningCode::Instruction> HotKernelCode::instructions_of(const binary::Extent& function) {
    constexpr u64 largest_function = 1 << 16;
    if (function.size > largest_function) return {};
    std::vector<binary::Instruction> code =
        binary::disassemble_native(without_pointers(memory_->read({function.start}, function.size)), {function.start});
    while (!code.empty() && is_padding(code.back())) code.pop_back();
    hide_pieces_of_addresses(code);
    for (binary::Instruction& instruction : code) look_through_veneer(instruction);
    std::vector<RunningCode::Instruction> kept;
    for (const binary::Instruction& instruction : code) {
        const bool stays_inside = instruction.target && instruction.target->value - function.start < function.size;
        kept.push_back({static_cast<u32>(instruction.size),
                        stays_inside ? instruction.text.substr(0, instruction.text.rfind(' '))
                                     : without_addresses(instruction.text),
                        stays_inside ? std::optional(instruction.target->value - function.start) : std::nullopt});
    }
    return kept;
}

/// A veneer is `adrp x16; add x16; br x16`.
void HotKernelCode::look_through_veneer(binary::Instruction& jump) {
    using binary::aarch64::Word;
    if (this_processor != Processor::aarch64 || !jump.target) return;
    if (kernel_.symbol_for({jump.target->value}, now_).name != kernel::veneers_name) return;
    const std::vector<Word> words = binary::aarch64::words_in(memory_->read({jump.target->value}, 2 * Word::size));
    if (const auto page = words.size() == 2 ? words.front().page(*jump.target) : std::nullopt)
        jump.text = fmt::format("{} {:#x}", jump.mnemonic(), page->value + words.back().field(10, 12));
}

std::string HotKernelCode::without_addresses(std::string_view text) {
    std::string clean;
    for (size_t start = 0; (start = text.find("0x")) != std::string_view::npos;) {
        u64 value = 0;
        const auto end = static_cast<size_t>(
            std::from_chars(text.data() + start + 2, text.data() + text.size(), value, 16).ptr - text.data());
        // An address in a displacement is spelled as a negative number.
        const bool is_negative = start > 0 && text[start - 1] == '-';
        const RuntimeAddress address{is_negative ? -value : value};
        if (is_kernel_address(address.value)) {
            const binary::Extent symbol = kernel_.symbol_for(address, now_);
            const u64 distance = symbol.name.empty() ? 0 : address.value - symbol.start;
            clean.append(text.substr(0, is_negative ? start - 1 : start));
            if (is_negative && !clean.ends_with(' ') && !clean.ends_with('[')) clean += '+';
            clean += fmt::format("<{}{}>", symbol.name.empty() ? "address" : symbol.name,
                                 distance != 0 ? fmt::format("+{:#x}", distance) : "");
        } else {
            clean.append(text.substr(0, end));
        }
        text.remove_prefix(end);
    }
    return clean.append(text);
}

}  // namespace kprof::collect
