#include "binary/aarch64/disassembler.hpp"

#include <capstone/capstone.h>
#include <fmt/format.h>

#include <array>
#include <map>

#include "base/late_library.hpp"
#include "binary/aarch64/word.hpp"

namespace kprof::binary::aarch64 {
namespace {

[[maybe_unused]] std::string libcapstone() { return fmt::format("libcapstone.so.{}", CS_API_MAJOR); }

class Capstone {
public:
    Capstone() {
        // Its name for the processor changed in version 6, but not the number.
        constexpr auto architecture = static_cast<cs_arch>(1);
        if (const cs_err error = KPROF_LATE(libcapstone(), cs_open)(architecture, CS_MODE_LITTLE_ENDIAN, &handle_))
            fail("cannot disassemble AArch64: {}", KPROF_LATE(libcapstone(), cs_strerror)(error));
        decoded_ = KPROF_LATE(libcapstone(), cs_malloc)(handle_);
    }
    Capstone(const Capstone&) = delete;
    Capstone& operator=(const Capstone&) = delete;
    ~Capstone() {
        free_(decoded_, 1);
        close_(&handle_);
    }

    /// Empty if it doesn't know the instruction.
    std::string spell(Bytes code, u64 address) {
        const auto* bytes = reinterpret_cast<const u8*>(code.data());
        size_t size = code.size();
        if (!KPROF_LATE(libcapstone(), cs_disasm_iter)(handle_, &bytes, &size, &address, decoded_)) return "";
        const std::string_view operands = decoded_->op_str;
        return fmt::format("{}{}{}", std::string_view(decoded_->mnemonic), operands.empty() ? "" : " ", operands);
    }

private:
    /// Found in advance, since a destructor may not throw.
    decltype(&cs_free) free_ = KPROF_LATE(libcapstone(), cs_free);
    decltype(&cs_close) close_ = KPROF_LATE(libcapstone(), cs_close);
    csh handle_ = 0;
    cs_insn* decoded_ = nullptr;
};

std::string register_name(u32 number, bool is_wide, bool may_be_stack_pointer = false) {
    if (number == 31 && may_be_stack_pointer) return "sp";
    return (is_wide ? "x" : "w") + (number == 31 ? "zr" : std::to_string(number));
}

/// Where contended locks and counters spend their time. Empty for any other instruction.
std::string spell_atomic(Word word) {
    constexpr std::array<std::string_view, 4> sizes{"b", "h", "", ""};
    constexpr std::array<std::string_view, 8> operations{"add", "clr", "eor", "set", "smax", "smin", "umax", "umin"};
    const std::string_view size = sizes.at(word.field(30, 2));
    const std::string value = register_name(word.field(16, 5), word.field(30, 2) == 3);
    const std::string old = register_name(word.target(), word.field(30, 2) == 3);
    const std::string place = register_name(word.source(), true, true);
    const auto order = [word](unsigned acquires, unsigned releases) {
        return std::string(word.field(acquires, 1), 'a') + std::string(word.field(releases, 1), 'l');
    };
    if (word.is(0x3fa07c00, 0x08a07c00))
        return fmt::format("cas{}{} {}, {}, [{}]", order(22, 15), size, value, old, place);
    if (word.is(0xbfa17c01, 0x08207c00)) {
        const auto pair = [word](u32 first) {
            return register_name(first, word.field(30, 1) != 0) + ", " +
                   register_name(first + 1, word.field(30, 1) != 0);
        };
        return fmt::format("casp{} {}, {}, [{}]", order(22, 15), pair(word.field(16, 5)), pair(word.target()), place);
    }
    if (word.is(0x3ffffc00, 0x38bfc000)) return fmt::format("ldapr{} {}, [{}]", size, old, place);
    if (word.is(0x3f20fc00, 0x38208000))
        return fmt::format("swp{}{} {}, {}, [{}]", order(23, 22), size, value, old, place);
    if (!word.is(0x3f208c00, 0x38200000)) return "";
    const std::string name = fmt::format("{}{}{}", operations.at(word.field(12, 3)), order(23, 22), size);
    return word.target() == 31 && word.field(23, 1) == 0 ? fmt::format("st{} {}, [{}]", name, value, place)
                                                         : fmt::format("ld{} {}, {}, [{}]", name, value, old, place);
}

/// What hardened code has at the edges of each function. Empty for any other instruction.
std::string spell_protection(Word word) {
    static const std::map<u32, std::string> hints{
        {7, "xpaclri"}, {8, "pacia1716"}, {10, "pacib1716"}, {12, "autia1716"}, {14, "autib1716"}, {20, "csdb"},
        {24, "paciaz"}, {25, "paciasp"},  {26, "pacibz"},    {27, "pacibsp"},   {28, "autiaz"},    {29, "autiasp"},
        {30, "autibz"}, {31, "autibsp"},  {32, "bti"},       {34, "bti c"},     {36, "bti j"},     {38, "bti jc"}};
    if (word.is_hint() && hints.contains(word.field(5, 7))) return hints.at(word.field(5, 7));
    if (word.is(0xffffe000, 0xdac10000))
        return fmt::format("{}{}{} {}, {}", word.field(12, 1) != 0 ? "aut" : "pac", "id"[word.field(11, 1)],
                           "ab"[word.field(10, 1)], register_name(word.target(), true),
                           register_name(word.source(), true, true));
    if (word.is(0xfffffbe0, 0xdac143e0))
        return fmt::format("xpac{} {}", "id"[word.field(10, 1)], register_name(word.target(), true));
    const char key = word.field(10, 1) != 0 ? 'b' : 'a';
    if (word.is(0xfffffbff, 0xd65f0bff)) return fmt::format("reta{}", key);
    const std::string_view name = word.calls() ? "blra" : "bra";
    if (word.is(0xffdff81f, 0xd61f081f)) return fmt::format("{}{}z {}", name, key, register_name(word.source(), true));
    if (!word.is(0xffdff800, 0xd71f0800)) return "";
    return fmt::format("{}{} {}, {}", name, key, register_name(word.source(), true),
                       register_name(word.target(), true, true));
}

Instruction::Flow flow_of(Word word) {
    using Flow = Instruction::Flow;
    return word.branches()  ? Flow::branches
           : word.jumps()   ? Flow::jumps
           : word.returns() ? Flow::returns
                            : Flow::onwards;
}

}  // namespace

std::vector<Instruction> decode_all(Bytes code, LinkAddress start, LinkAddress origin) {
    Capstone capstone;
    std::vector<Instruction> instructions;
    LinkAddress address = start;
    for (const Word word : words_in(code)) {
        // Capstone 4 knows neither kind.
        std::string text = spell_atomic(word) + spell_protection(word);
        if (text.empty()) text = capstone.spell(code.substr(address - start, Word::size), address - origin);
        const auto target = word.destination(address);
        const auto named = target ? target : word.page(address);
        if (named && !text.empty()) text = fmt::format("{} {:#x}", text.substr(0, text.rfind(' ')), *named - origin);
        if (text.empty()) text = fmt::format(".inst {:#010x}", word.bits);
        instructions.push_back({address, Word::size, std::move(text), target, {}, flow_of(word)});
        address = address + Word::size;
    }
    if (const u64 rest = code.size() % Word::size)
        instructions.push_back({address, rest, "(bad)", {}, {}, Instruction::Flow::undecoded});
    return instructions;
}

}  // namespace kprof::binary::aarch64
