#include "views/catalogue.hpp"

#include <array>

namespace kprof::views {

View tree_view(const analysis::Selection& selection, const Options& options);
View apps_view(const analysis::Selection& selection, const Options& options);
View gprof_view(const analysis::Selection& selection, const Options& options);

std::span<const Kind> catalogue() {
    static constexpr std::array kinds{
        Kind{"flat", "self cost (default)", flat_view},
        Kind{"tree", "inclusive cost from the roots down", tree_view},
        Kind{"apps", "images by application", apps_view},
        Kind{"arcs", "each function with its callers and callees", arcs_view, true},
        Kind{"gprof", "gprof's two listings", gprof_view, true},
    };
    return kinds;
}

}  // namespace kprof::views
