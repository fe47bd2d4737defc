#pragma once

#include <vector>

#include "binary/elf_file.hpp"

namespace kprof::binary {

struct UnwindEntry {
    LinkAddress start;
    u64 size = 0;
    /// Of the FDE itself.
    LinkAddress description;
};

/// The code ranges that `.eh_frame` describes. It reads that section alone, since static programs have no index.
class UnwindEntries {
public:
    explicit UnwindEntries(const ElfFile& file);

    [[nodiscard]] const UnwindEntry* find(LinkAddress address) const;
    /// The last entry that starts at or before `address`, whether or not it reaches that far.
    [[nodiscard]] const UnwindEntry* preceding(LinkAddress address) const;

private:
    std::vector<UnwindEntry> entries_;
};

}  // namespace kprof::binary
