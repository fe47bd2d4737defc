#pragma once

#include "binary/binary.hpp"
#include "unwind/rule.hpp"

/// The functions of Go's runtime that unwind data describes wrongly, since they start stacks or change between them.
namespace kprof::unwind {

/// Nothing for an ordinary function.
std::optional<Rule::Kind> kind_of_go_function(std::string_view name);

/// Whether Go's signal handler makes a goroutine call this function.
bool is_injected_by_go(std::string_view name);

/// What lies between a function that changed stacks and the return address that the frame pointer leads to.
struct SwitchCaller {
    bool is_known = false;
    /// Within the call of a frame that was skipped, because the function has no frame of its own; else 0.
    LinkAddress skipped;
};

/// `in_task` is in what the function runs on the other stack.
SwitchCaller caller_of_switch(binary::Binary& binary, LinkAddress in_task, LinkAddress in_switch,
                              LinkAddress return_address);

}  // namespace kprof::unwind
