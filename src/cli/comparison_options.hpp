#pragma once

#include "cli/verb.hpp"
#include "trial/settings.hpp"

namespace kprof::cli {

/// The options that `diff` and `gate` share, which are also the keys of kprof.toml.
std::vector<Option> schedule_options(trial::Schedule& schedule);
std::vector<Option> judging_options(trial::Settings& settings);

/// Throws if `names`, the options that were given in one place, contradict each other.
void require_consistent(const std::vector<std::string>& names);

}  // namespace kprof::cli
