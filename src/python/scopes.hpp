#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/types.hpp"

namespace kprof::python {

/// The classes and functions of a source file. Before 3.11 a code object knows only the last part of its name.
class Scopes {
public:
    explicit Scopes(std::string_view source);

    /// As `__qualname__` has it. The name stays as it is unless the source has its definition at that line.
    [[nodiscard]] std::string qualify(const std::string& name, u32 first_line) const;

private:
    struct Definition {
        std::string name;
        std::string qualified;
    };

    /// By the line of the first decorator, or else of `def` or `class`.
    std::map<u32, Definition> definitions_;
    /// How names begin from each of these lines on.
    std::map<u32, std::string> prefixes_;
};

}  // namespace kprof::python
