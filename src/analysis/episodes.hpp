#pragma once

#include "analysis/timeline.hpp"

namespace kprof::analysis {

/// A short stretch that is unlike the rest. It is found in far finer steps than a timeline's, where it would be lost.
struct Episode {
    enum class Kind {
        lull,            ///< The whole has far less than it usually does.
        burst,           ///< A function that is otherwise rare has much of it.
        lull_of_thread,  ///< A thread that is usually busy isn't.
    };

    Kind kind = Kind::lull;
    Window window;
    /// Of a lull, its weight over the usual; of a burst, the function's share. From 0 to 1.
    double share = 0;
    FunctionId function = unknown_function;
    ThreadId thread = unknown_thread;
};

/// The longest few, in time order.
std::vector<Episode> find_episodes(const Selection& selection, const Timeline& timeline);

}  // namespace kprof::analysis
