#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "binary/elf_file.hpp"

struct Dwarf;
struct Dwarf_CFI_s;

namespace kprof::binary {

/// One row of call frame information, with DWARF's register numbers.
struct CallFrame {
    struct Place {
        enum class Kind { unchanged, undefined, at_cfa_offset, other } kind = Kind::other;
        i64 offset = 0;
    };
    struct RegisterOffset {
        unsigned number = 0;
        i64 offset = 0;
    };

    /// Nothing where the CFA is an expression.
    std::optional<RegisterOffset> cfa;
    /// Set for the expression of a PLT: the CFA is 8 more from this byte of each 16-byte stub onwards.
    std::optional<u64> stub_pushes_at;
    bool signal_frame = false;
    Place return_address;
    /// One for each register that was asked for.
    std::vector<Place> registers;
};

/// Evaluates `.eh_frame`, and `.debug_frame` where that has nothing.
class CallFrames {
public:
    CallFrames(std::shared_ptr<ElfFile> code, std::shared_ptr<ElfFile> debug);

    std::optional<CallFrame> at(LinkAddress address, std::span<const int> registers);

private:
    Dwarf_CFI_s* debug_frame();

    std::shared_ptr<ElfFile> code_;
    std::shared_ptr<ElfFile> debug_;
    std::unique_ptr<Dwarf_CFI_s, int (*)(Dwarf_CFI_s*)> eh_frame_;
    std::optional<std::unique_ptr<Dwarf, int (*)(Dwarf*)>> dwarf_;
};

}  // namespace kprof::binary
