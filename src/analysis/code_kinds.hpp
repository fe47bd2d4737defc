#pragma once

#include <array>

#include "analysis/selection.hpp"

namespace kprof::analysis {

enum class CodeKind : u8 { python, program, library, generated, kernel, module, unknown };

/// In the order of the enumeration.
constexpr std::array<std::string_view, 7> code_kinds{"Python", "program", "libraries", "generated code",
                                                     "kernel", "modules", "unknown"};

CodeKind kind_of_code(const Image& image);

/// The selection's weight by the kind of code that it was in, for the kinds that have any.
std::vector<std::pair<std::string, double>> split_by_kind(const Selection& selection);

}  // namespace kprof::analysis
