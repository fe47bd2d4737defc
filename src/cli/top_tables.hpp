#pragma once

#include "cli/console.hpp"
#include "inputs/loaded_profile.hpp"
#include "tui/feed.hpp"
#include "views/catalogue.hpp"

namespace kprof::cli {

/// `kprof top` without a screen.
struct TopTables {
    analysis::Query query;
    bool as_tree = false;
    views::Options options;
    /// 0 for no end.
    u64 iterations = 0;

    /// A report of each snapshot, until there are no more or nobody reads them.
    void print(Console& console, tui::Feed& feed, inputs::LoadedProfile& loaded) const;
};

}  // namespace kprof::cli
