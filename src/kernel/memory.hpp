#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"
#include "binary/elf_file.hpp"

namespace kprof::kernel {

/// The running kernel's memory, as /proc/kcore shows it to root.
class Memory {
public:
    explicit Memory(const std::string& proc);

    [[nodiscard]] bool is_readable() const { return !segments_.empty(); }
    /// Empty if it can't be read.
    [[nodiscard]] std::string read(RuntimeAddress address, size_t size) const;

private:
    Descriptor file_;
    std::vector<binary::Segment> segments_;
};

}  // namespace kprof::kernel
