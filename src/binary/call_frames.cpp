#include "binary/call_frames.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdlib>

namespace kprof::binary {
namespace {

using Kind = CallFrame::Place::Kind;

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

}  // namespace

CallFrames::CallFrames(std::shared_ptr<ElfFile> code, std::shared_ptr<ElfFile> debug)
    : code_(std::move(code)), debug_(std::move(debug)), eh_frame_(dwarf_getcfi_elf(code_->handle()), dwarf_cfi_end) {}

Dwarf_CFI* CallFrames::debug_frame() {
    if (!dwarf_) {
        dwarf_.emplace(nullptr, dwarf_end);
        // Opening DWARF unpacks all of it, so do that only where there is something to gain.
        for (const ElfFile* file : {code_.get(), debug_.get()}) {
            if (!*dwarf_ && file != nullptr &&
                (file->section(".debug_frame") != nullptr || file->section(".zdebug_frame") != nullptr)) {
                dwarf_->reset(dwarf_begin_elf(file->handle(), DWARF_C_READ, nullptr));
            }
        }
    }
    return dwarf_getcfi(dwarf_->get());
}

std::optional<CallFrame> CallFrames::at(LinkAddress address, std::span<const int> registers) {
    Dwarf_Frame* frame = nullptr;
    if (dwarf_cfi_addrframe(eh_frame_.get(), address.value, &frame) != 0 &&
        dwarf_cfi_addrframe(debug_frame(), address.value, &frame) != 0) {
        return std::nullopt;
    }
    const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owner(frame, std::free);
    CallFrame row;
    const int return_column = dwarf_frame_info(frame, nullptr, nullptr, &row.signal_frame);
    if (return_column < 0) return std::nullopt;
    read_cfa(frame, row);
    row.return_address = place_of(frame, return_column);
    for (const int number : registers) row.registers.push_back(place_of(frame, number));
    return row;
}

}  // namespace kprof::binary
