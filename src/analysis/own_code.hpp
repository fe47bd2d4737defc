#pragma once

#include <string_view>

#include "profile/code.hpp"

namespace kprof::analysis {

/// Whether the user may have written a function: it is not of the kernel, the system's libraries or a language's
/// runtime, even where that is linked in. It only chooses what to show. `name` is demangled and short.
bool is_own_code(const Image& image, std::string_view name);

/// Whether it is of the C library or the loader, through which nearly every wait goes.
bool is_of_c_library(const Image& image);

/// Whether it is what every stack of a process or thread begins with.
bool is_startup_code(std::string_view name);

}  // namespace kprof::analysis
