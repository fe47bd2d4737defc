#pragma once

#include <map>

#include "base/address_map.hpp"
#include "unwind/go_runtime.hpp"
#include "unwind/unwinder.hpp"

namespace kprof::unwind {

/// What one unwinding thread has worked out about addresses in modules.
class RuleBook {
public:
    /// `place` has a module.
    [[gnu::always_inline]] const Rule& rule_at(const Location& place, bool is_caller) {
        const WordPair key = key_of(*place.range, place.address, is_caller);
        const u32* known = table_for(key.second).find(key.first);
        return rules_[known != nullptr ? *known : learn(place, is_caller)];
    }
    /// Starts to fetch the rules of whatever on the stack looks like a return address in the range, which has a module.
    /// Each step of a walk would otherwise wait for its rule in turn.
    void prefetch_callers(const CodeRange& range, Bytes stack);
    /// Guesses are accepted only if they lead to something that a call could have left on the stack.
    bool is_return_site(const CodeMap& code, RuntimeAddress address);
    /// All three are taken to be in the module of `in_switch`.
    SwitchCaller switch_caller(RuntimeAddress in_task, const Location& in_switch, RuntimeAddress return_address);
    void forget(std::span<const u32> modules);

private:
    struct RuleHash {
        size_t operator()(const Rule& rule) const;
    };

    static WordPair key_of(const CodeRange& range, RuntimeAddress address, bool is_caller) {
        return {address.value - range.bias, pack(range.module->id, is_caller ? 1 : 0)};
    }
    AddressMap& table_for(u64 key) {
        if (last_table_ == nullptr || key != last_key_) change_table(key);
        return *last_table_;
    }
    void change_table(u64 key);
    [[nodiscard]] Rule derive(Module& module, LinkAddress address, bool is_caller) const;
    u32 learn(const Location& place, bool is_caller);

    /// Few rules are distinct, so each is kept once, and stays in the cache.
    std::vector<Rule> rules_;
    tsl::robin_map<Rule, u32, RuleHash> rule_ids_;
    /// Two for each module: callers are fewer than interrupted instructions, and far more often asked for.
    WordMap<AddressMap> tables_;
    u64 last_key_ = 0;
    AddressMap* last_table_ = nullptr;
    WordPairMap<bool> return_sites_;
    std::map<std::array<u64, 4>, SwitchCaller> switch_callers_;
};

}  // namespace kprof::unwind
