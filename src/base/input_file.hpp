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

    /// Throws if the file has been cut or rewritten since it was opened. It may have grown.
    void require_unchanged() const;

private:
    std::string path_;
    Descriptor file_;
    struct stat status_ {};
    std::string start_;
    Mapping mapping_;
};

}  // namespace kprof
