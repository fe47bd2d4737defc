#pragma once

#include <functional>
#include <string>

#include "base/file.hpp"

namespace kprof {

/// A file that takes its name only at `publish`, so that a failure leaves what was there, and that has the permissions
/// of the one that it replaces. Devices and pipes are just written to. A symbolic link is followed only if this user or
/// root made it.
class OutputFile {
public:
    enum class Previous { replace, keep_as_old };

    /// For a caller that blocks signals: once `is_interrupted`, a pipe that takes nothing is soon given up.
    explicit OutputFile(const std::string& path, std::function<bool()> is_interrupted = nullptr);
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    ~OutputFile();

    void write(Bytes bytes);
    /// Writing may go on afterwards, and no other OutputFile takes the name meanwhile.
    void publish(Previous previous = Previous::replace);
    /// Where the file is by now. Throws if it has been deleted or overwritten, or if another has taken its name.
    [[nodiscard]] std::string final_path() const;

    [[nodiscard]] u64 size() const { return size_; }

    /// For a signal handler that ends the program.
    static void remove_unpublished();

private:
    void open_special();
    void open_temporary();

    std::string name_;
    std::string target_;
    std::function<bool()> is_interrupted_;
    std::string temporary_;
    Descriptor file_;
    bool is_published_ = false;
    u64 size_ = 0;
    std::string start_;
};

/// Whether an OutputFile, of any process, is open on it.
bool is_being_written(const Descriptor& file);

/// Until something can be written. Gives up, with false, two seconds after `is_interrupted`.
bool wait_for_room(int descriptor, const std::function<bool()>& is_interrupted);

/// Writes `relative` below the folder `root`, making folders as needed. ".." and links can't lead out of `root`.
void write_below(const std::string& root, const std::string& relative, Bytes bytes);
/// Where that writes.
std::string path_below(const std::string& root, const std::string& relative);

}  // namespace kprof
