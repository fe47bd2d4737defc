#pragma once

#include <dlfcn.h>

#include <string>

#include "base/error.hpp"

namespace kprof {

/// Throws if the library isn't installed.
inline void* find_in_library(const std::string& file, const char* name) {
    void* library = dlopen(file.c_str(), RTLD_LAZY | RTLD_NODELETE);
    void* found = library != nullptr ? dlsym(library, name) : nullptr;
    if (found == nullptr) fail("this needs the library {}, which can't be loaded; install it", file);
    return found;
}

}  // namespace kprof

/// A function of a library whose tables take so long to relocate that linking it would slow every start.
#ifdef KPROF_BUNDLED
#define KPROF_LATE(file, function) (function)
#else
#define KPROF_LATE(file, function)                                                                           \
    ([] {                                                                                                    \
        static const auto found = reinterpret_cast<decltype(&(function))>(find_in_library(file, #function)); \
        return found;                                                                                        \
    }())
#endif
