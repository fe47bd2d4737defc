#include "views/view.hpp"

namespace kprof::views {

void warn_if_without_callers(View& view, const analysis::Selection& selection) {
    if (selection.samples.empty() || selection.has_stacks()) return;
    view.warnings.add("the samples have no callers",
                      selection.calls.empty() ? "" : "--view arcs and --view gprof show the counted calls");
}

}  // namespace kprof::views
