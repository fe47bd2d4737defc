#pragma once

#include <string>

namespace kprof {

/// Where the kernel's pseudo file systems are, so that tests can supply their own.
struct SystemRoots {
    std::string proc = "/proc";
    std::string sys = "/sys";
};

}  // namespace kprof
