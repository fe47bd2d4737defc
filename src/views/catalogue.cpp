#include "views/catalogue.hpp"

#include <array>

namespace kprof::views {

View tree_view(const analysis::Selection& selection, const Options& options);
View apps_view(const analysis::Selection& selection, const Options& options);
View gprof_view(const analysis::Selection& selection, const Options& options);
View timeline_view(const analysis::Selection& selection, const Options& options);
View processes_view(const analysis::Selection& selection, const Options& options);
View calls_view(const analysis::Selection& selection, const Options& options);

std::span<const Kind> catalogue() {
    static constexpr std::array kinds{
        Kind{"flat", "self cost (default)", flat_view, false, true},
        Kind{"tree", "inclusive cost from the roots down", tree_view},
        Kind{"apps", "images by application", apps_view, false, true},
        Kind{"arcs", "each function with its callers and callees", arcs_view, true},
        Kind{"gprof", "gprof's two listings", gprof_view, true},
        Kind{"timeline", "cost over time, and what stands out", timeline_view, false, true, true},
        Kind{"processes", "the tree of processes", processes_view, false, true, true},
        Kind{"calls", "how long the timed calls took, and the slowest", calls_view, false, false, false, true},
    };
    return kinds;
}

}  // namespace kprof::views
