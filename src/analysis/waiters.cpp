#include "analysis/waiters.hpp"

#include "analysis/own_code.hpp"
#include "base/text.hpp"

namespace kprof::analysis {

Waiters::Waiters(const FunctionNames& names, Waits which, std::vector<bool> interpreter)
    : names_(names),
      profile_(names.profile()),
      which_(which),
      interpreter_(std::move(interpreter)),
      ranks_(profile_.functions.size()) {
    interpreter_.resize(ranks_.size());
}

Waiters::Rank Waiters::judge(FunctionId function) const {
    const Image& image = names_.image(function);
    const std::string& name = profile_.functions[function].name;
    if (name == blocked_mark || name == runnable_mark) return Rank::mark;
    if (function == cut_function) return Rank::scheduler;
    if (image.space != Space::user) return contains(name, "schedule") ? Rank::scheduler : Rank::kernel;
    if (is_of_c_library(image) || is_startup_code(name) || interpreter_[function] || function == unknown_function)
        return Rank::c_library;
    return is_own_code(image, names_.brief(function)) ? Rank::own : Rank::library;
}

Waiters::Rank Waiters::rank_of(StackId stack) {
    const FunctionId function = profile_.frames[profile_.leaf(stack)].function;
    if (ranks_[function] == Rank::unranked) ranks_[function] = judge(function);
    return ranks_[function];
}

StackId Waiters::choose(StackId stack, Rank enough) {
    const auto is_named = [this](StackId part) { return !profile_.function_of(profile_.leaf(part)).name.empty(); };
    StackId best = stack;
    // What code without a name called says more than that code does.
    std::optional<StackId> named_callee;
    std::optional<StackId> outermost_named;
    for (StackId part = stack; part != empty_stack && rank_of(best) < enough; part = profile_.stacks[part].caller) {
        if (rank_of(part) > rank_of(best)) {
            best = part;
            named_callee = outermost_named;
        }
        if (rank_of(part) >= Rank::c_library && is_named(part)) outermost_named = part;
    }
    return is_named(best) ? best : named_callee.value_or(best);
}

StackId Waiters::part_of(StackId stack, WaitCause cause) {
    // A thread that waits for a CPU is charged like the code that it was running.
    const Rank enough = cause == WaitCause::cpu ? Rank::c_library : which_ == Waits::kernel ? Rank::kernel : Rank::own;
    const auto [entry, is_new] = parts_.try_emplace(pack(stack, static_cast<u32>(enough)));
    if (is_new) entry.value() = choose(stack, enough);
    return entry->second;
}

}  // namespace kprof::analysis
