#pragma once

#include "render/page_samples.hpp"
#include "render/page_stacks.hpp"

namespace kprof::render {

struct StillSubject {
    std::span<const PageFunction> functions;
    const PageStacks& stacks;
    const PageSamples& samples;
    std::string unit;
    bool is_diff = false;
    /// For each thread, the name under which its stacks are drawn; empty if all go together.
    std::vector<std::string> programs;
};

/// The top functions and a graph, as markup that needs neither scripts nor style sheets: viewers of CI artifacts often
/// block both.
std::string still_markup(const StillSubject& subject);

}  // namespace kprof::render
