#pragma once

#include <set>

#include "binary/elf_file.hpp"

/// ELF files that are stored whole and page-aligned inside another file, such as a zip, and mapped straight from there.
/// The path of one is the archive's, "!" and its offset in hexadecimal.
namespace kprof::binary {

struct ArchiveMember {
    std::shared_ptr<ElfFile> file;
    FileOffset offset;
    /// As a zip file lists it, or else made from the path.
    std::string name;
};

class Archive {
public:
    Archive(Descriptor file, std::string path) : file_(std::move(file)), path_(std::move(path)) {}

    /// The member whose code a mapping that starts at `offset` holds.
    std::optional<ArchiveMember> member_with_code_at(FileOffset offset);

private:
    /// Looks at each stretch of the file only once.
    void scan_before(FileOffset offset);

    Descriptor file_;
    std::string path_;
    std::set<u64> scanned_;
    std::set<u64, std::greater<>> headers_;
};

/// Null if `path` is not that of a member.
std::shared_ptr<ElfFile> open_member(const std::string& path);

}  // namespace kprof::binary
