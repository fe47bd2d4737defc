#pragma once

#include <array>

#include "analysis/selection.hpp"

namespace kprof::analysis {

enum class CodeKind : u8 {
    python,
    program,
    library,
    generated,
    kernel,
    module,
    softirq,
    hardirq,
    guest_kernel,
    guest_user,
    idle,
    unknown
};

/// In the order of the enumeration.
constexpr std::array<std::string_view, 12> code_kinds{"Python",       "program",    "libraries", "generated code",
                                                      "kernel",       "modules",    "softirq",   "hardirq",
                                                      "guest kernel", "guest user", "idle",      "unknown"};

CodeKind kind_of_code(const Image& image);
/// What stands for all the code that runs in an interrupt, or while idle.
std::optional<CodeKind> kind_of_context(Context context);

/// The selection's weight by the kind of code that it was in, for the kinds that have any.
std::vector<std::pair<std::string, double>> split_by_kind(const Selection& selection);

}  // namespace kprof::analysis
