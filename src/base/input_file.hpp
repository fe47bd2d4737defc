#pragma once

#include <string>

#include "base/file.hpp"

namespace kprof {

/// The content of a file that the user named, which may be a pipe, or "-" for standard input.
class InputFile {
public:
    explicit InputFile(const std::string& path);

    [[nodiscard]] Bytes bytes() const { return mapping_.bytes(); }
    /// Lets the pages before `offset` leave memory. They can still be read.
    void release_before(size_t offset) const;

private:
    Mapping mapping_;
};

}  // namespace kprof
