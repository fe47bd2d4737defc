#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "binary/elf_file.hpp"

struct Dwarf_CFI_s;
struct Dwarf_Frame_s;

namespace kprof::binary {

class DwarfFile;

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
    /// Where the row ends.
    LinkAddress end;
    /// The register whose place that is.
    int return_column = 0;
    Place return_address;
    /// One for each register that was asked for.
    std::vector<Place> registers;
};

/// Evaluates `.eh_frame`, and `.debug_frame` where that has nothing.
class CallFrames {
public:
    using ReadWord = std::function<std::optional<u64>(u64 address)>;

    CallFrames(std::shared_ptr<ElfFile> code, std::shared_ptr<ElfFile> debug);
    ~CallFrames();

    std::optional<CallFrame> at(LinkAddress address, std::span<const int> registers);

    /// Turns a frame's registers into its caller's, whatever expressions that takes, and returns the CFA. Registers
    /// whose place is out of reach stay as they are, except that there is no result without a return address. On
    /// AArch64 that goes to x30, whichever register had it.
    std::optional<u64> evaluate(LinkAddress address, std::span<u64> registers, const ReadWord& read);

private:
    Dwarf_CFI_s* debug_frame();
    std::unique_ptr<Dwarf_Frame_s, void (*)(void*)> row_at(LinkAddress address);

    std::shared_ptr<ElfFile> code_;
    std::shared_ptr<ElfFile> debug_;
    std::unique_ptr<Dwarf_CFI_s, int (*)(Dwarf_CFI_s*)> eh_frame_;
    std::string live_entries_;
    std::optional<std::unique_ptr<DwarfFile>> dwarf_;
};

}  // namespace kprof::binary
