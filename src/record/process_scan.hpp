#pragma once

#include <functional>
#include <string>
#include <vector>

#include "events/records.hpp"

/// What procfs says of processes that were there before recording began.
namespace kprof::record {

std::vector<i32> all_processes(const std::string& proc);
std::vector<i32> threads_of(const std::string& proc, i32 pid);
/// 0 if there is no such thread.
i32 process_of(const std::string& proc, i32 tid);

/// Makes up the records that the kernel would have sent. Returns false if the mappings may not be read.
bool describe_process(const std::string& proc, i32 pid, const std::function<void(events::Record)>& emit);

}  // namespace kprof::record
