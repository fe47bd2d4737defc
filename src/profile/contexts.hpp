#pragma once

#include <array>
#include <string_view>

#include "base/types.hpp"

namespace kprof {

struct Profile;

/// On whose behalf a CPU was working.
enum class Context : u8 { task, softirq, hardirq, idle, guest };

/// In the order of the enumeration.
constexpr std::array<std::string_view, 5> context_names{"task", "softirq", "hardirq", "idle", "guest"};

constexpr std::string_view name_of(Context context) { return context_names[static_cast<size_t>(context)]; }

/// By the name of a kernel function.
bool runs_only_when_idle(std::string_view name);

/// Gives each sample its context, from the kernel functions in its stack and from its thread.
void assign_contexts(Profile& profile);

}  // namespace kprof
