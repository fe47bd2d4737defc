#pragma once

#include <string>
#include <vector>

#include "analysis/function_names.hpp"

namespace kprof::analysis {

struct Pattern {
    enum class Subject { function, image, command };

    Subject subject = Subject::function;
    std::string glob;

    /// From "GLOB", "image:GLOB" or "comm:GLOB". Throws if the glob is empty.
    static Pattern parse(const std::string& text);
    [[nodiscard]] std::string spelling() const;
    bool operator==(const Pattern&) const = default;
};
using Patterns = std::vector<Pattern>;

bool has_commands(const Patterns& patterns);
/// As it would be typed.
std::string spell(const Patterns& patterns);

/// The functions and the threads of a profile that any of some patterns matches.
struct Matches {
    std::vector<bool> functions;
    std::vector<bool> threads;

    /// For each stack, 1 if one of the functions is anywhere in it. Bytes are quicker to fill than bits.
    [[nodiscard]] std::vector<u8> stacks(const Profile& profile) const;
};

/// Whether a name also means the copies and pieces that the compiler made of the function, such as f.cold.
enum class Clones { always, if_nothing_else };

/// Warns of each pattern that matches nothing, with the nearest names.
Matches match(const FunctionNames& names, const Patterns& patterns, Diagnostics& warnings,
              Clones clones = Clones::always);

}  // namespace kprof::analysis
