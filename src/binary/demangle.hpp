#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kprof::binary {

/// Joins the names of functions that share their code. The functions here treat each of those on its own.
constexpr std::string_view alternative_mark = " or ";
std::vector<std::string_view> alternatives(std::string_view name);
/// Of many, the last are only counted: "a or b or 9 more".
std::string join_alternatives(std::vector<std::string> names);

/// Without a symbol's version, such as `@@GLIBC_2.14`.
inline std::string_view without_version(std::string_view name) { return name.substr(0, name.find('@', 1)); }

/// A C++, Rust, D or OCaml name as the programmer would write it. Anything else comes back as it is.
std::string demangle(const std::string& name);

/// A demangled name without its return type, template arguments and parameters. Brackets stay balanced, and a name
/// that can't be taken apart safely comes back whole.
std::string shorten(std::string_view name);

/// The ways in which a user may write the function with this linker's name.
std::vector<std::string> spellings(const std::string& name);

/// A linker's name without the suffixes that compilers give to clones and pieces of a function, such as `.isra.0`.
std::string without_clone_suffix(std::string_view name);

}  // namespace kprof::binary
