#include "collect/stack_advice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace kprof::collect {

u64 StackFaults::all_cut() const { return std::accumulate(cut.begin(), cut.end(), u64{0}); }

CutReason StackFaults::commonest() const {
    return static_cast<CutReason>(std::max_element(cut.begin(), cut.end()) - cut.begin());
}

std::string StackFaults::remedy(CutReason reason, u64 copy_bytes) const {
    constexpr u64 largest_copy = 65528;
    // Go's compiler has none of gcc's options.
    if (in_go && (reason == CutReason::no_unwind_data || reason == CutReason::frame_pointers)) return "";
    switch (reason) {
        case CutReason::copy_size:
            return copy_bytes < largest_copy
                       ? "they are deeper than the copy, so raise it with --call-graph dwarf,65528"
                       : "they are deeper than the largest copy that --call-graph dwarf allows";
        case CutReason::brief_copy:
            return fmt::format("--call-graph dwarf,{} always takes the whole copy", copy_bytes);
        case CutReason::untouched_stack:
            return "a large local buffer that is mostly unused does that; build with -fno-omit-frame-pointer and use "
                   "--call-graph fp";
        case CutReason::other_stack:
            return go_needs_chains ? "--call-graph fp follows Go across those" : "";
        case CutReason::no_unwind_data:
            return "build that code with -fasynchronous-unwind-tables, or give its assembly CFI directives";
        case CutReason::generated_code:
            return runtime != nullptr && !runtime->frames_option.empty()
                       ? "run it with " + std::string(runtime->frames_option)
                       : "";
        case CutReason::frame_pointers:
            return copy_bytes == 0 ? "such code needs --call-graph dwarf"
                                   : "build that code with -fno-omit-frame-pointer";
        case CutReason::chain_limit:
            return "raise the sysctl kernel.perf_event_max_stack";
        default:
            return "";
    }
}

}  // namespace kprof::collect
