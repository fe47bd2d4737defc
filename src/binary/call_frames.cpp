#include "binary/call_frames.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdlib>

#include "binary/dwarf_file.hpp"

namespace kprof::binary {
namespace {

using Kind = CallFrame::Place::Kind;

constexpr int link_register = 30;

CallFrame::Place place_of(Dwarf_Frame* frame, int number) {
    std::array<Dwarf_Op, 3> storage{};
    Dwarf_Op* ops = nullptr;
    size_t count = 0;
    if (dwarf_frame_register(frame, number, storage.data(), &ops, &count) != 0) return {};
    if (count == 0) return {ops == nullptr ? Kind::unchanged : Kind::undefined};
    if (ops[0].atom != DW_OP_call_frame_cfa) return {};
    if (count == 1) return {Kind::at_cfa_offset};
    if (count == 2 && ops[1].atom == DW_OP_plus_uconst) return {Kind::at_cfa_offset, static_cast<i64>(ops[1].number)};
    return {};
}

void read_cfa(Dwarf_Frame* frame, CallFrame& row) {
    Dwarf_Op* ops = nullptr;
    size_t count = 0;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0) return;
    if (count == 1 && ops[0].atom == DW_OP_bregx) {
        row.cfa = {static_cast<unsigned>(ops[0].number), static_cast<i64>(ops[0].number2)};
    } else if (count == 9 && ops[0].atom == DW_OP_breg7 && ops[1].atom == DW_OP_breg16 && ops[2].atom == DW_OP_lit15 &&
               ops[3].atom == DW_OP_and && ops[5].atom == DW_OP_ge && ops[6].atom == DW_OP_lit3 &&
               ops[7].atom == DW_OP_shl) {
        row.cfa = {7, static_cast<i64>(ops[0].number)};
        row.stub_pushes_at = ops[4].atom - DW_OP_lit0;
    }
}

/// `.debug_frame` with the entries of discarded code emptied, since they lie over live code and libdw takes the first.
std::string without_discarded(const ElfFile& file, Bytes section) {
    std::string copy(section);
    Elf_Data data = as_elf_data(copy);
    const auto* identity = reinterpret_cast<const u8*>(elf_getident(file.handle(), nullptr));
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next = 0;
         dwarf_next_cfi(identity, &data, false, offset, &next, &entry) == 0 && next > offset; offset = next) {
        if (dwarf_cfi_cie_p(&entry) || static_cast<size_t>(entry.fde.end - entry.fde.start) < 2 * file.word_size())
            continue;
        const auto fields = static_cast<size_t>(reinterpret_cast<const char*>(entry.fde.start) - copy.data());
        if (!is_live_code(file, ByteReader(Bytes(copy).substr(fields), file.byte_order()).word(file.word_size())))
            std::fill_n(copy.data() + fields + file.word_size(), file.word_size(), '\0');
    }
    return copy;
}

std::optional<u64> apply(u8 atom, u64 left, u64 right) {
    switch (atom) {
        case DW_OP_plus:
            return left + right;
        case DW_OP_minus:
            return left - right;
        case DW_OP_mul:
            return left * right;
        case DW_OP_and:
            return left & right;
        case DW_OP_shl:
            return left << (right & 63);
        case DW_OP_ge:
            return static_cast<i64>(left) >= static_cast<i64>(right) ? 1 : 0;
        default:
            return std::nullopt;
    }
}

/// The operations that compilers and hand-written assembly use to find a frame.
std::optional<u64> run(std::span<const Dwarf_Op> ops, u64 cfa, std::span<const u64> registers,
                       const CallFrames::ReadWord& read) {
    std::vector<u64> stack;
    for (const Dwarf_Op& op : ops) {
        const bool is_short_register = op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31;
        std::optional<u64> result;
        if (is_short_register || op.atom == DW_OP_bregx || op.atom == DW_OP_regx) {
            const u64 number = is_short_register ? op.atom - u64{DW_OP_breg0} : op.number;
            if (number < registers.size())
                result = registers[number] + (is_short_register ? op.number : op.atom == DW_OP_bregx ? op.number2 : 0);
        } else if (op.atom >= DW_OP_lit0 && op.atom <= DW_OP_lit31) {
            result = op.atom - DW_OP_lit0;
        } else if (op.atom >= DW_OP_const1u && op.atom <= DW_OP_consts) {
            result = op.number;
        } else if (op.atom == DW_OP_call_frame_cfa) {
            result = cfa;
        } else if (!stack.empty()) {
            const u64 top = stack.back();
            stack.pop_back();
            if (op.atom == DW_OP_deref) result = read(top);
            if (op.atom == DW_OP_stack_value) result = top;
            if (op.atom == DW_OP_plus_uconst) result = top + op.number;
            if (!result && !stack.empty() && (result = apply(op.atom, stack.back(), top))) stack.pop_back();
        }
        if (!result) return std::nullopt;
        stack.push_back(*result);
    }
    return stack.empty() ? std::nullopt : std::optional(stack.back());
}

}  // namespace

CallFrames::~CallFrames() = default;

CallFrames::CallFrames(std::shared_ptr<ElfFile> code, std::shared_ptr<ElfFile> debug)
    : code_(std::move(code)), debug_(std::move(debug)), eh_frame_(dwarf_getcfi_elf(code_->handle()), dwarf_cfi_end) {}

Dwarf_CFI* CallFrames::debug_frame() {
    if (!dwarf_) {
        dwarf_.emplace();
        for (const std::shared_ptr<ElfFile>& file : {code_, debug_}) {
            try {
                if (file && live_entries_.empty())
                    live_entries_ = without_discarded(*file, debug_section(*file, ".debug_frame"));
                if (!*dwarf_ && !live_entries_.empty())
                    *dwarf_ = std::make_unique<DwarfFile>(file, DwarfFile::Sections{{".debug_frame", live_entries_}});
            } catch (const Error&) {
                live_entries_.clear();
            }
        }
    }
    return *dwarf_ ? dwarf_getcfi((*dwarf_)->handle()) : nullptr;
}

std::unique_ptr<Dwarf_Frame, void (*)(void*)> CallFrames::row_at(LinkAddress address) {
    Dwarf_Frame* frame = nullptr;
    const bool found = dwarf_cfi_addrframe(eh_frame_.get(), address.value, &frame) == 0 ||
                       dwarf_cfi_addrframe(debug_frame(), address.value, &frame) == 0;
    return {found ? frame : nullptr, std::free};
}

std::optional<u64> CallFrames::evaluate(LinkAddress address, std::span<u64> registers, const ReadWord& read) {
    const auto frame = row_at(address);
    const std::vector<u64> before(registers.begin(), registers.end());
    Dwarf_Op* ops = nullptr;
    size_t count = 0;
    const auto cfa =
        dwarf_frame_cfa(frame.get(), &ops, &count) == 0 ? run({ops, count}, 0, before, read) : std::nullopt;
    if (!cfa) return std::nullopt;
    const int return_column = dwarf_frame_info(frame.get(), nullptr, nullptr, nullptr);
    const bool has_link_register = code_->machine() == EM_AARCH64 && std::ssize(registers) > link_register;
    for (int number = 0; number < static_cast<int>(registers.size()); ++number) {
        std::array<Dwarf_Op, 3> storage{};
        if (dwarf_frame_register(frame.get(), number, storage.data(), &ops, &count) != 0) count = 0;
        std::optional<u64> value = run({ops, count}, *cfa, before, read);
        if (value && ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx)
            value = read(*value);
        if (!value && number == return_column && (count != 0 || !has_link_register)) return std::nullopt;
        if (value) registers[static_cast<size_t>(number)] = *value;
    }
    if (return_column < 0 || return_column >= std::ssize(registers)) return std::nullopt;
    if (has_link_register) registers[link_register] = registers[static_cast<size_t>(return_column)];
    return cfa;
}

std::optional<CallFrame> CallFrames::at(LinkAddress address, std::span<const int> registers) {
    const auto owner = row_at(address);
    Dwarf_Frame* frame = owner.get();
    CallFrame row;
    row.return_column = dwarf_frame_info(frame, nullptr, &row.end.value, &row.signal_frame);
    if (row.return_column < 0) return std::nullopt;
    read_cfa(frame, row);
    row.return_address = place_of(frame, row.return_column);
    // libdw takes most registers to be undefined from the start, even one that is named as holding the return address.
    if (code_->machine() == EM_AARCH64 && row.return_column != link_register &&
        row.return_address.kind == Kind::undefined)
        row.return_address.kind = Kind::other;
    for (const int number : registers) row.registers.push_back(place_of(frame, number));
    return row;
}

}  // namespace kprof::binary
