#pragma once

#include "collect/collector.hpp"
#include "profile/profile.hpp"
#include "record/options.hpp"

namespace kprof::record {

std::string describe_scope(const Scope& scope);

/// A profile with no samples yet: its events, and what is being recorded where and how.
Profile describe_recording(const Options& options, const events::Plan& plan);

/// How the samples of each of the plan's events go into that profile.
std::vector<collect::EventUse> event_uses(const events::Plan& plan);

}  // namespace kprof::record
