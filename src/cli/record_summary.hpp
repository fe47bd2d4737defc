#pragma once

#include "cli/console.hpp"
#include "record/record_run.hpp"

namespace kprof::cli {

/// The line that says what a trace holds.
std::string describe_trace(const record::Summary& summary, const std::string& path, u64 size);
/// Says what there is to say of its stacks, its warnings and how the recording ended.
void describe_ending(Console& console, const record::Summary& summary, const record::RunResult& last,
                     const record::Options& options);

}  // namespace kprof::cli
