#pragma once

#include <tsl/robin_map.h>

#include "base/types.hpp"

namespace kprof {

/// Buckets are chosen by the low bits, which addresses and packed ids leave regular.
constexpr u64 mix(u64 value) {
    value = (value ^ (value >> 32)) * 0x9e3779b97f4a7c15;
    value = (value ^ (value >> 29)) * 0xd6e8feb86659fd93;
    return value ^ (value >> 32);
}

constexpr u64 pack(u32 high, u32 low) { return u64{high} << 32 | low; }

struct WordPair {
    u64 first = 0;
    u64 second = 0;
    bool operator==(const WordPair&) const = default;
};

struct MixedHash {
    size_t operator()(u64 key) const { return mix(key); }
    size_t operator()(const WordPair& key) const { return mix(key.first + key.second * 0xbf58476d1ce4e5b9); }
};

template <typename Value>
using WordMap = tsl::robin_map<u64, Value, MixedHash>;
template <typename Value>
using WordPairMap = tsl::robin_map<WordPair, Value, MixedHash>;

}  // namespace kprof
