#pragma once

#include <string>
#include <string_view>

namespace kprof::binary {

/// A C++ or Rust name as the programmer would write it. Anything else comes back as it is.
std::string demangle(const std::string& name);

/// A demangled name without its return type, template arguments and parameters. Brackets stay balanced, and a name
/// that can't be taken apart safely comes back whole.
std::string shorten(std::string_view name);

/// A linker's name without the suffixes that compilers give to clones and pieces of a function, such as `.isra.0`.
std::string without_clone_suffix(std::string_view name);

}  // namespace kprof::binary
