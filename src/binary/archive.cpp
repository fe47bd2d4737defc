#include "binary/archive.hpp"

#include <gelf.h>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace kprof::binary {
namespace {

constexpr u64 member_alignment = 4096;
/// What precedes a file's code is its symbols and constants.
constexpr u64 farthest_header = u64{256} << 20;

std::shared_ptr<ElfFile> read_member(const Descriptor& archive, const std::string& path, FileOffset offset) {
    const std::string start = read_at(archive, offset.value, member_alignment);
    const auto headers = ElfFile::from_bytes(start, path);
    if (!headers) return nullptr;
    // Nothing says how long a member is, but its headers tell what it must hold.
    GElf_Ehdr header{};
    gelf_getehdr(headers->handle(), &header);
    u64 size = header.e_shoff + u64{header.e_shnum} * header.e_shentsize;
    for (const Segment& segment : headers->segments()) size = std::max(size, segment.offset.value + segment.file_size);
    return ElfFile::from_bytes(read_at(archive, offset.value, std::min(size, limits::inflated_bytes)),
                               fmt::format("{}!{:#x}", path, offset.value));
}

/// A zip entry's header lies just before its data, and ends in its name and a field of padding.
std::string name_in_zip(const Descriptor& archive, FileOffset data) {
    constexpr Bytes signature = "PK\3\4";
    constexpr size_t header_size = 30;
    const u64 reach = std::min<u64>(data.value, header_size + 2 * UINT16_MAX);
    const std::string before = read_at(archive, data.value - reach, reach);
    for (size_t at = before.find(signature); at != Bytes::npos && at + header_size <= before.size();
         at = before.find(signature, at + 1)) {
        ByteReader in(Bytes(before).substr(at + header_size - 4));
        const size_t name = in.read<u16>();
        const size_t padding = in.read<u16>();
        if (name + padding == in.remaining()) return std::string(base_name(in.take(name)));
    }
    return "";
}

}  // namespace

void Archive::scan_before(FileOffset offset) {
    constexpr u64 stretch = 64 * member_alignment;
    for (u64 number = (offset.value - std::min(offset.value, farthest_header)) / stretch;
         number <= offset.value / stretch; ++number) {
        if (!scanned_.insert(number).second) continue;
        for (u64 start = number * stretch; start < (number + 1) * stretch; start += member_alignment) {
            if (start != 0 && read_at(file_, start, SELFMAG) == ELFMAG) headers_.insert(start);
        }
    }
}

std::optional<ArchiveMember> Archive::member_with_code_at(FileOffset offset) {
    scan_before(offset);
    constexpr int most_tries = 8;
    auto header = headers_.lower_bound(offset.value);
    for (int tries = 0; tries < most_tries && header != headers_.end() && offset.value - *header < farthest_header;
         ++tries, ++header) {
        const FileOffset start{*header};
        const u64 distance = offset - start;
        auto file = read_member(file_, path_, start);
        // A mapping may take in the headers too.
        const auto is_mapped = [distance](const Segment& segment) {
            return segment.executable && distance < segment.offset.value + segment.file_size;
        };
        if (!file || std::none_of(file->segments().begin(), file->segments().end(), is_mapped)) continue;
        const std::string name = name_in_zip(file_, start);
        return ArchiveMember{file, start, name.empty() ? std::string(base_name(file->path())) : name};
    }
    return std::nullopt;
}

std::shared_ptr<ElfFile> open_member(const std::string& path) {
    const size_t mark = path.rfind("!0x");
    const auto offset = mark != std::string::npos ? parse_unsigned(path.substr(mark + 1), 16) : std::nullopt;
    const Descriptor archive = offset ? open_regular(path.substr(0, mark)) : Descriptor();
    return archive ? read_member(archive, path.substr(0, mark), {*offset}) : nullptr;
}

}  // namespace kprof::binary
