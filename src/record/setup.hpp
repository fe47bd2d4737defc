#pragma once

#include "collect/live_kernel.hpp"
#include "probes/sites.hpp"
#include "record/options.hpp"

namespace kprof::record {

/// What has been settled before the first sample, and can serve several recordings.
struct Setup {
    Options options;
    events::Plan plan;
    std::optional<collect::SuppliedKernelNames> kernel_names;
    std::shared_ptr<const symbolize::GuestNames> guest_names;
    probes::Sites timed;
    /// Where the options were given, which a session's recorder leaves.
    std::string folder = absolute_path("./");

    /// Throws, with the remedy, if the options can't be met here.
    static Setup prepare(Options options);
    /// A recording that starts later needs this again: after a rebuild, a probe in its old place would break the
    /// program.
    void find_timed_sites();
    [[nodiscard]] std::string processes_folder() const;
};

}  // namespace kprof::record
