#include "unwind/unwinder.hpp"

namespace kprof::unwind {
namespace {

constexpr size_t largest_block = 256;

auto first_range_after(auto& ranges, RuntimeAddress address) {
    return std::partition_point(ranges.begin(), ranges.end(),
                                [address](const CodeRange& range) { return range.end <= address; });
}

void cut_in(std::vector<CodeRange>& ranges, const CodeRange& range) {
    const auto first = first_range_after(ranges, range.start);
    const auto last =
        std::partition_point(first, ranges.end(), [&](const CodeRange& old) { return old.start < range.end; });
    std::vector<CodeRange> pieces;
    if (first != last && first->start < range.start) pieces.emplace_back(*first).end = range.start;
    pieces.push_back(range);
    if (first != last && std::prev(last)->end > range.end) pieces.emplace_back(*std::prev(last)).start = range.end;
    ranges.insert(ranges.erase(first, last), pieces.begin(), pieces.end());
}

}  // namespace

std::vector<CodeMap::Block>::const_iterator CodeMap::first_ending_after(RuntimeAddress address) const {
    return std::partition_point(blocks_.begin(), blocks_.end(),
                                [address](const Block& block) { return block.end <= address; });
}

void CodeMap::insert(const CodeRange& range) {
    if (range.end <= range.start) return;
    if (blocks_.empty()) blocks_.push_back({range.end, std::make_shared<Ranges>()});
    const auto block =
        blocks_.begin() + std::min(first_ending_after(range.start) - blocks_.cbegin(), std::ssize(blocks_) - 1);
    if (block->ranges.use_count() > 1) block->ranges = std::make_shared<Ranges>(*block->ranges);
    Ranges& ranges = *block->ranges;
    auto next = block + 1;
    for (; next != blocks_.end() && next->ranges->front().start < range.end; ++next)
        ranges.insert(ranges.end(), next->ranges->begin(), next->ranges->end());
    cut_in(ranges, range);
    block->end = ranges.back().end;
    if (ranges.size() <= largest_block) {
        blocks_.erase(block + 1, next);
        return;
    }
    const auto middle = ranges.begin() + std::ssize(ranges) / 2;
    const Block upper{block->end, std::make_shared<Ranges>(middle, ranges.end())};
    ranges.erase(middle, ranges.end());
    ranges.shrink_to_fit();
    block->end = ranges.back().end;
    blocks_.insert(blocks_.erase(block + 1, next), upper);
}

std::vector<CodeRange> CodeMap::overlapping(const CodeRange& range) const {
    std::vector<CodeRange> found;
    for (auto block = first_ending_after(range.start); block != blocks_.end(); ++block) {
        for (auto old = first_range_after(*block->ranges, range.start); old != block->ranges->end(); ++old) {
            if (old->start >= range.end) return found;
            found.push_back(*old);
        }
    }
    return found;
}

const CodeRange* CodeMap::find(RuntimeAddress address) const {
    const auto block = first_ending_after(address);
    if (block == blocks_.end()) return nullptr;
    const CodeRange& range = *first_range_after(*block->ranges, address);
    return range.start <= address ? &range : nullptr;
}

}  // namespace kprof::unwind
