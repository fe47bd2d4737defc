#include "unwind/go_runtime.hpp"

#include "unwind/calls.hpp"

namespace kprof::unwind {
namespace {

std::string_view in_go_runtime(std::string_view name) {
    if (name.ends_with(".abi0")) name.remove_suffix(5);
    return name.starts_with("runtime.") ? name.substr(8) : "";
}

/// The runtime hands the system stack closures that it defines on the spot, and they are named after their function.
std::optional<binary::Extent> owner_of_closure(binary::Binary& binary, LinkAddress in_closure) {
    const auto closure = binary.function_at(in_closure);
    const size_t suffix = closure ? closure->name.rfind(".func") : std::string_view::npos;
    if (suffix == std::string_view::npos) return std::nullopt;
    for (const binary::Extent& function : binary.symbols().all()) {
        if (function.name == closure->name.substr(0, suffix)) return function;
    }
    return std::nullopt;
}

}  // namespace

std::optional<Rule::Kind> kind_of_go_function(std::string_view name) {
    if (name == "time.now" || name == "time.now.abi0") return Rule::Kind::stack_switch;
    name = in_go_runtime(name);
    for (const std::string_view root : {"goexit", "mstart", "rt0_go", "mcall"}) {
        if (name == root) return Rule::Kind::root;
    }
    for (const std::string_view change :
         {"systemstack", "asmcgocall", "cgocallback", "morestack", "nanotime1", "walltime", "vgetrandom1",
          "callCgoMmap", "callCgoMunmap", "callCgoSigaction"}) {
        if (name == change) return Rule::Kind::stack_switch;
    }
    return std::nullopt;
}

bool is_injected_by_go(std::string_view name) {
    return in_go_runtime(name) == "sigpanic" || in_go_runtime(name) == "asyncPreempt";
}

SwitchCaller caller_of_switch(binary::Binary& binary, LinkAddress in_task, LinkAddress in_switch,
                              LinkAddress return_address) {
    const auto callee = binary.function_at(in_switch);
    const auto target = call_target(binary.file(), return_address);
    // morestack is called before its caller has a frame, so two frames are skipped.
    if (!callee || in_go_runtime(callee->name) == "morestack") return {};
    if (target && target->value == callee->start) return {true};
    const auto skipped = target ? binary.function_at(*target) : owner_of_closure(binary, in_task);
    if (!skipped) return {};
    const std::vector<LinkAddress> calls = calls_between(binary.file(), *skipped, {callee->start});
    if (calls.empty()) return {};
    return {true, calls.size() == 1 ? calls.front() : LinkAddress{skipped->start}};
}

}  // namespace kprof::unwind
