#pragma once

#include "binary/dwarf_file.hpp"

namespace kprof::binary {

/// One unit's lines. libdw sorts the rows of all sequences together, which mixes those of code that the linker
/// discarded into live code, and it passes over the files' checksums. So the table is read here.
class LineTable {
public:
    struct File {
        std::string path;
        /// An MD5 in hexadecimal, or "".
        std::string checksum;
    };
    struct Row {
        u64 address = 0;
        u32 file = 0;
        u32 line = 0;
    };

    /// `folder` is the one that the unit was compiled in. What follows any damage is left out.
    LineTable(const DwarfFile& dwarf, u64 offset, const std::string& folder);

    [[nodiscard]] const Row* find(u64 address) const;
    /// Has no path if there is no such file.
    [[nodiscard]] const File& file(u64 number) const { return files_[std::min<u64>(number, files_.size() - 1)]; }

private:
    class Reader;

    std::vector<File> files_;
    std::vector<Row> rows_;
    /// By their first address: where they end, and the stretch of `rows_` that they have.
    struct Sequence {
        u64 end = 0;
        size_t first_row = 0;
        size_t end_row = 0;
    };
    std::map<u64, Sequence> sequences_;
};

}  // namespace kprof::binary
