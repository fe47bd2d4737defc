#pragma once

#include <string_view>

namespace kprof::runtimes {

/// A program or library that generates code.
struct Runtime {
    /// How the name of its file starts.
    std::string_view file;
    /// What makes it name its code, and what to do if that was not enough.
    std::string_view to_name;
    std::string_view to_name_the_rest;
    /// The option that makes its code keep frame pointers, where it needs one.
    std::string_view frames_option;
    /// What makes it name its code before a part ends, where the usual way is too late.
    std::string_view to_name_in_time;
};

/// Null for a file that is none.
const Runtime* runtime_in(std::string_view path);

}  // namespace kprof::runtimes
