#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/patterns.hpp"
#include "profile/tally.hpp"

namespace kprof::analysis {

/// An empty list lets everything through.
struct Filter {
    Patterns comms;
    /// These two judge the innermost frame that `hide` leaves.
    Patterns images;
    Patterns symbols;
    /// Sorted.
    std::vector<u32> pids;
    std::vector<u32> tids;
    std::vector<u32> cpus;
    std::vector<Context> contexts;

    /// A sample needs a match, anywhere in its whole stack, for each of these lists, and none for `exclude`.
    std::vector<Patterns> focus;
    Patterns exclude;
    /// Takes frames out of the stacks, and no sample out of the selection.
    Patterns hide;

    [[nodiscard]] bool lets_all_through() const {
        return comms.empty() && images.empty() && symbols.empty() && pids.empty() && tids.empty() && cpus.empty() &&
               contexts.empty() && focus.empty() && exclude.empty();
    }
};

/// What to show of a stack that has Python frames.
enum class Frames {
    unspecified,
    all,
    python,
    native,
    /// A Python function then carries what the interpreter does for it, but not the libraries or the kernel.
    without_interpreter,
};

/// Where the stack of a wait ends.
enum class Waits {
    as_recorded,
    /// At the innermost function that the user may have written.
    own,
    /// At the innermost outside the scheduler.
    kernel,
};

/// What must be known of the code beyond its functions' names.
struct CodeDetail {
    enum class Lines { none, innermost, all };

    Lines lines = Lines::none;
    bool inline_frames = false;
    bool link_addresses = false;
    bool full_names = false;
    Frames frames = Frames::unspecified;
};

/// A question to a profile: which samples, in how much detail. It says both what to read and what to select.
struct Query {
    /// Empty for the default.
    std::string event;
    Filter filter;
    std::optional<Window> window;
    /// For an answer over time: the length of its intervals in microseconds, or 0 for one that suits.
    std::optional<u64> interval;
    Waits waits = Waits::as_recorded;
    /// The field of a tracepoint that takes the place of its weight.
    std::string weight;
    /// What the answer needs. `detail_to_read` adds what the filter and the window do.
    Detail samples;
    CodeDetail code;

    [[nodiscard]] Detail detail_to_read() const;
};

/// Its parts that go by the thread, the CPU, the context or the innermost frame, as they would be typed.
std::vector<std::string> spell_sample_options(const Filter& filter);

/// From "FROM,TO" in seconds, of which either may be left out, and back.
Window parse_window(std::string_view text);
std::string spell(const Window& window);

}  // namespace kprof::analysis
