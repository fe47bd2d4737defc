#pragma once

#include <array>
#include <string_view>

#include "base/types.hpp"

namespace kprof {

/// Why a stack doesn't reach its root. Traces store these values.
enum class CutReason : u8 {
    unknown,
    copy_size,
    untouched_stack,
    other_stack,
    no_unwind_data,
    missing_file,
    generated_code,
    frame_pointers,
    chain_limit,
    lost_sample,
    earlier_wait,
    python_depth,
    python_start,
    brief_copy,
    hidden_registers,
    rapid_calls,
    skid,
};

struct CutReasonText {
    std::string_view key;
    /// Follows "cut".
    std::string_view phrase;
};

/// In the order of the enumeration.
constexpr std::array<CutReasonText, 17> cut_reasons{{
    {"unknown", "for no recorded reason"},
    {"copy_size", "at the end of the stack's copy"},
    {"untouched_stack", "at a page of the stack that the kernel could not copy"},
    {"other_stack", "at a switch to another stack"},
    {"no_unwind_data", "in code without unwind data"},
    {"missing_file", "in code whose file is unknown or unreadable"},
    {"generated_code", "in generated code without frame pointers"},
    {"frame_pointers", "in code without frame pointers"},
    {"chain_limit", "at the kernel's limit on depth"},
    {"lost_sample", "since the sample with the stack of that wait was lost"},
    {"earlier_wait", "since the thread was already blocked when the recording began"},
    {"python_depth", "at kprof's limit of 1,024 Python frames"},
    {"python_start", "at the start of a subinterpreter or greenlet"},
    {"brief_copy", "at the end of the short copy that is taken while threads switch very often"},
    {"hidden_registers", "for lack of the registers of a thread that was already blocked"},
    {"rapid_calls", "since timed calls came too fast to copy the stack of each"},
    {"skid", "since the function of a precise sample had been left by the time that its stack was copied"},
}};

/// Whether it is Python's frames that are missing, and no native ones.
constexpr bool is_of_python(CutReason reason) {
    return reason == CutReason::python_depth || reason == CutReason::python_start;
}

constexpr const CutReasonText& text_of(CutReason reason) { return cut_reasons[static_cast<size_t>(reason)]; }

}  // namespace kprof
