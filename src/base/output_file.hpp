#pragma once

#include <string>

#include "base/file.hpp"

namespace kprof {

/// A file that takes its name only at `publish`, so that a failure leaves what was there. Devices and pipes are just
/// written to. A symbolic link is followed only if this user or root made it.
class OutputFile {
public:
    enum class Previous { replace, keep_as_old };

    explicit OutputFile(const std::string& path);
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    ~OutputFile();

    void write(Bytes bytes);
    /// Writing may go on afterwards.
    void publish(Previous previous = Previous::replace);

    [[nodiscard]] const Descriptor& descriptor() const { return file_; }
    [[nodiscard]] u64 size() const { return size_; }

private:
    std::string name_;
    std::string target_;
    std::string temporary_;
    Descriptor file_;
    u64 size_ = 0;
};

/// Writes `relative` below the folder `root`, making folders as needed. ".." and links can't lead out of `root`.
void write_below(const std::string& root, const std::string& relative, Bytes bytes);
/// Where that writes.
std::string path_below(const std::string& root, const std::string& relative);

}  // namespace kprof
