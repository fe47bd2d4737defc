#pragma once

#include <string>
#include <vector>

#include "base/system_roots.hpp"
#include "binary/finder.hpp"
#include "symbolize/guests.hpp"

namespace kprof::symbolize {

struct Options {
    binary::SearchOptions search;
    /// Files that the user named, and that therefore must be what was recorded.
    std::vector<std::string> kernels;
    std::vector<std::string> binaries;
    std::string kallsyms;
    std::vector<GuestFile> guests;
    bool kernel_symbols = true;
    SystemRoots roots;

    /// Whether the user has said where to look for programs and libraries.
    [[nodiscard]] bool names_places() const {
        return !search.folders.empty() || !binaries.empty() || !search.symfs.empty();
    }
};

}  // namespace kprof::symbolize
