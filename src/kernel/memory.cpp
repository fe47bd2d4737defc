#include "kernel/memory.hpp"

#include <link.h>

#include <cstring>

namespace kprof::kernel {

Memory::Memory(const std::string& proc) : file_(open_regular(proc + "/kcore")) {
    // libelf would want to map or read all of its terabytes.
    const auto read_header = [this](auto& header, u64 offset) {
        const std::string bytes = read_at(file_, offset, sizeof header);
        std::memcpy(&header, bytes.data(), bytes.size());
    };
    ElfW(Ehdr) header{};
    if (file_) read_header(header, 0);
    for (size_t i = 0; i < header.e_phnum; ++i) {
        ElfW(Phdr) segment{};
        read_header(segment, header.e_phoff + i * sizeof segment);
        if (segment.p_type == PT_LOAD) segments_.push_back({{segment.p_vaddr}, {segment.p_offset}, segment.p_filesz});
    }
}

std::string Memory::read(RuntimeAddress address, size_t size) const {
    for (const binary::Segment& segment : segments_) {
        if (const u64 distance = address.value - segment.address.value; distance < segment.file_size)
            return read_at(file_, segment.offset.value + distance, size);
    }
    return "";
}

}  // namespace kprof::kernel
