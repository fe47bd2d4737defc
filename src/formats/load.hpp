#pragma once

#include <functional>
#include <string>

#include "base/bytes.hpp"
#include "base/reporter.hpp"
#include "profile/tally.hpp"
#include "symbolize/options.hpp"

namespace kprof::formats {

struct LoadOptions {
    Detail detail;
    symbolize::Options files;
    /// The program or listing that a gmon.out belongs to.
    std::string binary;
    /// A recorder is still appending.
    bool live = false;
    /// For a format that lists inlined functions among its frames, whether to keep them.
    bool inline_frames = false;
};

/// The bytes of a file, and what its reader needs around them.
struct Source {
    Bytes bytes;
    std::string name;
    const LoadOptions& options;
    /// Told how many bytes are done with.
    std::function<void(size_t)> advanced = [](size_t) {};
    /// For a format that has more files beside this one.
    std::string path;
};

/// As `perf record --threads` and `--kcore` make. Such a folder is one profile.
bool is_perf_folder(const std::string& path);

/// Reads a profile in any format, told by its content. An error gives `name` and the cause.
Profile load(const std::string& path, const std::string& name, const LoadOptions& options, Reporter& reporter);
Profile parse(const Source& source);

}  // namespace kprof::formats
