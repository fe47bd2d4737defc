#pragma once

#include <map>
#include <optional>

#include "formats/load.hpp"

namespace kprof::inputs {

/// Whether it is the name of a part of `record --rotate`, whole or not.
bool names_a_part(const std::string& path);

/// Reads parts that the caller merges. One that a power cut has emptied, or --keep deleted, doesn't cost the others.
class PartReader {
public:
    /// Nothing if it can't be read. Its warnings are kept back.
    std::optional<Profile> read(const std::string& path, const formats::LoadOptions& options);
    /// Says what was left out, and each kind of warning once. Throws if no part could be read.
    void finish(Profile& whole) const;

private:
    struct Warning {
        Diagnostic first;
        std::string part;
        size_t parts = 0;
        bool varies = false;
    };

    void keep_back(const Diagnostic& warning, const std::string& path);

    size_t parts_ = 0;
    size_t unreadable_ = 0;
    std::string first_failure_;
    /// By their text without its figures.
    std::map<std::string, Warning> warnings_;
};

}  // namespace kprof::inputs
