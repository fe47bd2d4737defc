#pragma once

#include <string>
#include <vector>

#include "analysis/selection.hpp"

namespace kprof::render {

/// How the selection differs from the whole profile; nothing if it doesn't.
std::vector<std::string> describe_narrowing(const analysis::Selection& selection);

/// The runs and the modes that its totals are of, as what follows them; often empty.
std::string describe_scope(const analysis::Selection& selection);

/// What the recording lacks, whichever part of it is selected.
std::vector<std::string> describe_losses(const analysis::Selection& selection);

/// Empty unless the event is elapsed time.
std::string describe_parallelism(const analysis::Selection& selection, bool is_partial);

std::string_view phrase_among_waits(WaitCause cause);

/// What there is to say of a selection, in parts that may be empty.
struct Heading {
    std::string totals;
    std::vector<std::string> narrowing;
    /// Where it was spent.
    std::vector<std::string> shares;
    std::string missing;
};

Heading heading_of(const analysis::Selection& selection);

/// What was selected, where it was spent and what is missing, a sentence to each.
std::vector<std::string> describe_selection(const analysis::Selection& selection);

}  // namespace kprof::render
