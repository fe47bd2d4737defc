#pragma once

#include <string_view>

#include "base/types.hpp"

namespace kprof {

/// Whose registers and instructions a recording has. Each stands for its 32-bit programs too.
enum class Processor : u8 { other, x86_64, aarch64 };

#if defined(__x86_64__)
constexpr Processor this_processor = Processor::x86_64;
#elif defined(__aarch64__)
constexpr Processor this_processor = Processor::aarch64;
#else
constexpr Processor this_processor = Processor::other;
#endif

/// `architecture` is as `uname -m` prints it.
constexpr Processor processor_named(std::string_view architecture) {
    if (architecture == "x86_64" || architecture == "i686") return Processor::x86_64;
    return architecture == "aarch64" || architecture == "arm64" ? Processor::aarch64 : Processor::other;
}

}  // namespace kprof
