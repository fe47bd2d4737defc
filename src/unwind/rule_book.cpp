#include "unwind/rule_book.hpp"

#include "base/clock.hpp"
#include "unwind/calls.hpp"
#include "unwind/rules.hpp"

namespace kprof::unwind {

size_t RuleBook::RuleHash::operator()(const Rule& rule) const {
    u64 hash = pack(static_cast<u32>(rule.offset), static_cast<u32>(rule.kind) << 8 | rule.base);
    for (const i16 place : rule.saved) hash = mix(hash) + static_cast<u16>(place);
    return mix(hash);
}

void RuleBook::prefetch_callers(const CodeRange& range, Bytes stack) {
    const AddressMap& table = table_for(key_of(range, range.start, true).second);
    for (u64 word = 0; stack.size() >= sizeof word; stack.remove_prefix(sizeof word)) {
        std::memcpy(&word, stack.data(), sizeof word);
        if (range.holds({word})) table.prefetch(word - 1 - range.bias);
    }
}

void RuleBook::forget(std::span<const u32> modules) {
    if (modules.empty()) return;
    for (const u32 module : modules) {
        for (const u32 is_caller : {0U, 1U}) tables_.erase(pack(module, is_caller));
    }
    last_table_ = nullptr;
    // Few addresses need these, and they are soon found again.
    return_sites_ = {};
    switch_callers_.clear();
}

void RuleBook::change_table(u64 key) {
    last_key_ = key;
    last_table_ = &tables_[key];
}

Rule RuleBook::derive(Module& module, LinkAddress address, bool is_caller) const {
    // It is held for a few microseconds, and to sleep and be woken takes ten times that.
    constexpr u64 patience = 20 * microsecond;
    std::unique_lock lock(module.mutex, std::try_to_lock);
    for (const u64 start = lock ? 0 : monotonic_time(); !lock && !lock.try_lock();) {
        if (monotonic_time() > start + patience) lock.lock();
    }
    if (module.first_asker == nullptr) module.first_asker = this;
    if (!module.shared_rules && module.first_asker == this) return derive_rule(module, address, is_caller);
    WordPairMap<Rule>& shared = module.shared_rules ? *module.shared_rules : module.shared_rules.emplace();
    const WordPair key{address.value, is_caller ? 1U : 0U};
    if (const auto known = shared.find(key); known != shared.end()) return known->second;
    return shared[key] = derive_rule(module, address, is_caller);
}

u32 RuleBook::learn(const Location& place, bool is_caller) {
    const WordPair key = key_of(*place.range, place.address, is_caller);
    const auto [entry, is_new] =
        rule_ids_.try_emplace(derive(*place.range->module, {key.first}, is_caller), static_cast<u32>(rules_.size()));
    if (is_new) rules_.push_back(entry->first);
    return table_for(key.second).add(key.first, entry->second);
}

bool RuleBook::is_return_site(const CodeMap& code, RuntimeAddress address) {
    const CodeRange* range = code.find(address - 1);
    if (range == nullptr) return false;
    if (range->module == nullptr || range->module->binary.file().word_size() != 8) return true;
    const WordPair key = key_of(*range, address, true);
    if (const auto known = return_sites_.find(key); known != return_sites_.end()) return known->second;
    const Rule::Kind kind = rule_at({address - 1, range}, true).kind;
    const std::lock_guard lock(range->module->mutex);
    return return_sites_[key] = kind == Rule::Kind::signal || kind == Rule::Kind::root || kind == Rule::Kind::planted ||
                                follows_call(range->module->binary.file(), {key.first});
}

SwitchCaller RuleBook::switch_caller(RuntimeAddress in_task, const Location& in_switch, RuntimeAddress return_address) {
    Module& module = *in_switch.range->module;
    const LinkAddress task{in_task.value - in_switch.range->bias};
    const LinkAddress from{in_switch.address.value - in_switch.range->bias};
    const LinkAddress to{return_address.value - in_switch.range->bias};
    const auto [entry, is_new] = switch_callers_.try_emplace({module.id, task.value, from.value, to.value});
    if (is_new) {
        const std::lock_guard lock(module.mutex);
        entry->second = caller_of_switch(module.binary, task, from, to);
    }
    return entry->second;
}

}  // namespace kprof::unwind
