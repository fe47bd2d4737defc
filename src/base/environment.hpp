#pragma once

#include <cstdlib>
#include <string>

namespace kprof {

inline std::string environment(const char* name, const char* if_unset = "") {
    const char* value = std::getenv(name);
    return value != nullptr ? value : if_unset;
}

}  // namespace kprof
