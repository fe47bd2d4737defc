#include "binary/x86_64/disassembler.hpp"

#include <Zydis/Zydis.h>
#include <fmt/format.h>

namespace kprof::binary::x86_64 {
namespace {

ZydisFormatter make_formatter() {
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    for (const auto padding : {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
                               ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
        ZydisFormatterSetProperty(&formatter, padding, ZYDIS_PADDING_DISABLED);
    }
    return formatter;
}

Instruction::Flow flow_of(ZydisInstructionCategory category) {
    using Flow = Instruction::Flow;
    return category == ZYDIS_CATEGORY_COND_BR     ? Flow::branches
           : category == ZYDIS_CATEGORY_UNCOND_BR ? Flow::jumps
           : category == ZYDIS_CATEGORY_RET       ? Flow::returns
                                                  : Flow::onwards;
}

}  // namespace

std::vector<Instruction> decode_all(Bytes code, LinkAddress start, LinkAddress origin, bool wide, bool stays_relative) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    ZydisFormatter formatter = make_formatter();
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL,
                              stays_relative ? ZYAN_TRUE : ZYAN_FALSE);

    std::vector<Instruction> instructions;
    for (size_t offset = 0; offset < code.size(); offset += instructions.back().size) {
        const LinkAddress address = start + offset;
        ZydisDecodedInstruction decoded;
        std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
        std::array<char, 256> text{};
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data() + offset, code.size() - offset, &decoded,
                                                 operands.data()))) {
            instructions.push_back({address,
                                    1,
                                    fmt::format("(bad) {:#04x}", static_cast<u8>(code[offset])),
                                    {},
                                    {},
                                    Instruction::Flow::undecoded});
            continue;
        }
        ZydisFormatterFormatInstruction(&formatter, &decoded, operands.data(), decoded.operand_count_visible,
                                        text.data(), text.size(), address - origin, nullptr);
        Instruction& instruction = instructions.emplace_back(Instruction{address, decoded.length, text.data()});
        instruction.flow = flow_of(decoded.meta.category);
        ZyanU64 destination = 0;
        if (decoded.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE &&
            ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&decoded, operands.data(), address.value, &destination))) {
            (operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY ? instruction.slot : instruction.target) =
                LinkAddress{destination};
        }
    }
    return instructions;
}

}  // namespace kprof::binary::x86_64
