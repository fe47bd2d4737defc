#pragma once

#include <map>

#include "base/hash_map.hpp"
#include "unwind/unwinder.hpp"
#include "unwind/x86_64/go_runtime.hpp"

namespace kprof::unwind {

/// What one unwinding thread has worked out about addresses in modules.
class RuleBook {
public:
    /// `place` has a module.
    const Rule& rule_at(const Location& place, bool is_caller) {
        const auto known = rules_.find(key_of(*place.range, place.address, is_caller));
        return known != rules_.end() ? known->second : learn(place, is_caller);
    }
    /// Guesses are accepted only if they lead to something that a call could have left on the stack.
    bool is_return_site(const CodeMap& code, RuntimeAddress address);
    /// All three are taken to be in the module of `in_switch`.
    SwitchCaller switch_caller(RuntimeAddress in_task, const Location& in_switch, RuntimeAddress return_address);

private:
    static WordPair key_of(const CodeRange& range, RuntimeAddress address, bool is_caller) {
        return {address.value - range.bias, pack(range.module->id, is_caller ? 1 : 0)};
    }
    const Rule& learn(const Location& place, bool is_caller);

    WordPairMap<Rule> rules_;
    WordPairMap<bool> return_sites_;
    std::map<std::array<u64, 4>, SwitchCaller> switch_callers_;
};

}  // namespace kprof::unwind
