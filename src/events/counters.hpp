#pragma once

#include <functional>

#include "events/event_spec.hpp"

/// Coming to terms with a PMU, each kind of which refuses something else.
namespace kprof::events {

/// Returns 0 if the event opens, and otherwise an errno.
using Attempt = std::function<int(const EventSpec&)>;

/// Leaves `spec` in the first form that opens, with as much precision as there is. Returns the errno that the plainest
/// one got if none does.
int find_accepted_form(EventSpec& spec, const Attempt& attempt);

/// Why a hardware event got that errno.
std::string explain_refusal_of_counter(int error);
/// Whether that errno means that there is no such counter.
bool means_no_counter(int error);

/// Counts for a moment in this thread, and says what is wrong if that comes to nothing.
std::string try_counting(const EventSpec& spec);

}  // namespace kprof::events
