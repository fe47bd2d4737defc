#pragma once

#include "cli/verb.hpp"
#include "record/recording.hpp"

/// What the verbs that watch programs run have in common.
namespace kprof::cli {

/// A live view has no waits or counted calls, which are known only in hindsight.
enum class Sampling { into_trace, live };

void add_target_options(Verb& verb, record::Options& options);
void add_duration_option(Verb& verb, record::Options& options);
/// With those of the target.
void add_sampling_options(Verb& verb, record::Options& options, Sampling sampling = Sampling::into_trace);

void require_one_target(const record::Scope& scope);
/// Checks the options against each other and the machine, and says what had to be changed.
record::Setup prepare_recording(const record::Options& options, Console& console);

/// Apart from the statuses that a command is likely to have.
int exit_code_of_recording(const Error& error);

}  // namespace kprof::cli
