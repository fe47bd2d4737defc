#pragma once

#include "analysis/query.hpp"
#include "diff/options.hpp"
#include "formats/load.hpp"

namespace kprof::trial {

/// How two commands are run. Times are in nanoseconds, and 0 for none.
struct Schedule {
    u64 repeat = 10;
    /// Takes the place of `repeat`.
    u64 max_time = 0;
    u64 warmups = 1;
    u64 timeout = 0;
    u64 frequency = 3999;
    bool together = false;
};

/// All that a user can say of one comparison.
struct Settings {
    Schedule schedule;
    diff::ComparisonOptions judging;
    /// An inconclusive result fails too.
    bool strict = false;
    /// A page keeps programs apart, which takes the samples' threads.
    bool is_for_page = false;
    analysis::Query query;
    formats::LoadOptions files;

    /// Works out what the event that was asked for, which may be a list with off-cpu in it, means for judging.
    void settle_event();
};

}  // namespace kprof::trial
