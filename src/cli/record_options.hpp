#pragma once

#include "cli/verb.hpp"
#include "record/recording.hpp"

namespace kprof::cli {

/// The options that say what to sample, which `record` and `session start` share.
void add_sampling_options(Verb& verb, record::Options& options);
/// Also says what had to be settled differently.
record::Setup prepare_recording(const record::Options& options, Console& console);

}  // namespace kprof::cli
