#pragma once

#include <utility>
#include <vector>

#include "base/hash_map.hpp"

namespace kprof {

/// An id for each address in one image. The recorder's time goes to waiting for these tables, so an entry is small and,
/// unlike a library's, can be fetched before it is needed.
class AddressMap {
public:
    /// Null if it has none. gcc returns an optional through memory, which stalls for longer than the search takes.
    [[nodiscard]] const u32* find(u64 address) const {
        if (address >= vacant) return find_high(address);
        const Slot& slot = slots_[position_of(address)];
        return slot.address != vacant ? &slot.id : nullptr;
    }

    /// Unless it is inlined, gcc takes this for a function without effect, and drops the call.
    [[gnu::always_inline]] void prefetch(u64 address) const {
        __builtin_prefetch(slots_.data() + (mix(address) & (slots_.size() - 1)));
    }

    /// The address is new. Returns the id.
    u32 add(u64 address, u32 id) {
        if (address >= vacant) return high_[address] = id;
        if (++used_ * 2 > slots_.size()) {
            for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_.size() * 2))) {
                if (slot.address != vacant) slots_[position_of(slot.address)] = slot;
            }
        }
        slots_[position_of(address)] = {static_cast<u32>(address), id};
        return id;
    }

private:
    static constexpr u32 vacant = UINT32_MAX;
    struct Slot {
        u32 address = vacant;
        u32 id = 0;
    };

    /// Where the address is, or would be put.
    [[nodiscard]] size_t position_of(u64 address) const {
        for (u64 probe = mix(address);; ++probe) {
            const size_t position = probe & (slots_.size() - 1);
            if (slots_[position].address == address || slots_[position].address == vacant) return position;
        }
    }

    [[nodiscard, gnu::noinline]] const u32* find_high(u64 address) const {
        const auto entry = high_.find(address);
        return entry != high_.end() ? &entry->second : nullptr;
    }

    std::vector<Slot> slots_ = std::vector<Slot>(8);
    size_t used_ = 0;
    /// Addresses that don't fit in a slot.
    WordMap<u32> high_;
};

}  // namespace kprof
