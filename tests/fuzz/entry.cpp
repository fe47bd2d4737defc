#include <cstdlib>

#include "fuzz/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    static const char* const name = std::getenv("KPROF_FUZZ_TARGET");
    static const auto& target = kprof::fuzz::targets().at(name != nullptr ? name : "trace");
    try {
        target({reinterpret_cast<const char*>(data), size});
    } catch (const kprof::Error&) {
        return 0;
    }
    return 0;
}
