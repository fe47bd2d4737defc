#pragma once

#include <string>
#include <vector>

#include "analysis/selection.hpp"
#include "diff/gate.hpp"

namespace kprof::diff {

using analysis::FunctionNames;
using analysis::Selection;

/// The functions of two profiles, paired across builds, paths, file names and compiler clones.
struct Matching {
    struct Function {
        std::string image;
        Space space = Space::user;
        /// Code without a name can't be paired, so each image has one entry for all of it.
        std::string symbol;
        std::string brief;
        /// The user may have written it.
        bool is_own = false;
        bool is_python = false;

        [[nodiscard]] bool matches_any(const std::vector<std::string>& globs) const;
    };

    std::vector<Function> functions;
    /// For each FunctionId of a side, its position in `functions`.
    Sides<std::vector<u32>> positions;
    std::vector<std::string> notes;

    [[nodiscard]] u32 position_of(size_t side, const Profile& profile, StackId stack) const {
        return positions[side][profile.frames[profile.leaf(stack)].function];
    }
};

Matching match_functions(const Sides<const FunctionNames*>& names);

}  // namespace kprof::diff
