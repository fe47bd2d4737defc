#include "unwind/x86_64/go_runtime.hpp"

#include "unwind/x86_64/inference.hpp"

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

bool saves_frame_pointer(const binary::ElfFile& file, LinkAddress address, i32 slot) {
    // mov [rsp + slot], rbp, in its shortest form
    std::string store = slot == 0 ? "\x48\x89\x2c\x24" : slot < 128 ? "\x48\x89\x6c\x24" : "\x48\x89\xac\x24";
    store.append(reinterpret_cast<const char*>(&slot), slot == 0 ? 0 : slot < 128 ? 1 : 4);
    return file.read_segment(address, store.size()) == store;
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
    const std::string code = binary.file().read({skipped->start}, skipped->size);
    std::vector<LinkAddress> calls;
    for (size_t at = code.find('\xe8'); at != std::string::npos; at = code.find('\xe8', at + 1)) {
        const LinkAddress after_call{skipped->start + at + 5};
        if (call_target(binary.file(), after_call) == LinkAddress{callee->start}) calls.push_back(after_call - 1);
    }
    if (calls.empty()) return {};
    return {true, calls.size() == 1 ? calls.front() : LinkAddress{skipped->start}};
}

}  // namespace kprof::unwind
