#include "analysis/query.hpp"

namespace kprof::analysis {

Detail Query::detail_to_read() const {
    Detail detail = samples;
    detail.window = window;
    detail.times |= interval.has_value();
    detail.cpus |= !filter.cpus.empty();
    detail.threads |= !filter.comms.empty() || !filter.pids.empty() || !filter.tids.empty() ||
                      has_commands(filter.exclude) || has_commands(filter.hide) ||
                      std::any_of(filter.focus.begin(), filter.focus.end(), has_commands);
    return detail;
}

}  // namespace kprof::analysis
