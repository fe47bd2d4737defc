#include "profile/spreads.hpp"

#include <cmath>

#include "base/bytes.hpp"

namespace kprof {

u32 Spreads::begin(const Share& first) {
    const auto id = static_cast<u32>(packed_.size());
    packed_.emplace_back();
    add(id, first);
    return id;
}

void Spreads::add(u32 id, const Share& share) {
    const bool is_whole = share.weight >= 1 && share.weight < 0x1p63 && share.weight == std::floor(share.weight);
    ByteWriter out;
    out.varint(share.run);
    out.varint(is_whole ? static_cast<u64>(share.weight) : 0);
    if (!is_whole) out.write(share.weight);
    packed_[id] += out.bytes();
}

void Spreads::divide(u32 id, double weight, std::vector<Share>& shares) const {
    shares.clear();
    double sum = 0;
    for (ByteReader in(packed_[id]); !in.empty();) {
        const auto run = static_cast<u32>(in.varint());
        const u64 whole = in.varint();
        sum += shares.emplace_back(Share{run, whole != 0 ? static_cast<double>(whole) : in.read<double>()}).weight;
    }
    // A selection may have kept only a part of the sum.
    if (sum == weight || sum == 0) return;
    for (Share& share : shares) share.weight *= weight / sum;
}

}  // namespace kprof
