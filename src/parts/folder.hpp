#pragma once

#include <vector>

#include "base/file.hpp"
#include "base/reporter.hpp"

namespace kprof::parts {

/// The folder of a recording in parts, which is this recorder's alone while the object lives.
class Folder {
public:
    /// Makes it if need be, and throws if another kprof records into it.
    explicit Folder(const std::string& path);

    [[nodiscard]] std::string path_of(const std::string& name) const { return prefix_ + name; }
    /// Gives the names of whole parts to those that a recorder left open when it died, and returns their paths.
    std::vector<std::string> rescue(Reporter& reporter) const;
    /// On a full disk, deletes the oldest parts beyond that many now, since no new one could be begun.
    void make_room(u64 keep) const;

private:
    std::string prefix_;
    Descriptor lock_;
};

}  // namespace kprof::parts
