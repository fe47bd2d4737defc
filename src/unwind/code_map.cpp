#include "unwind/unwinder.hpp"

namespace kprof::unwind {

void CodeMap::insert(const CodeRange& range) {
    if (range.end <= range.start) return;
    const std::span<const CodeRange> old = overlapping(range);
    const auto first = ranges_.begin() + (old.data() - ranges_.data());
    const auto last = first + std::ssize(old);
    std::vector<CodeRange> pieces;
    if (first != last && first->start < range.start) pieces.emplace_back(*first).end = range.start;
    pieces.push_back(range);
    if (first != last && std::prev(last)->end > range.end) pieces.emplace_back(*std::prev(last)).start = range.end;
    ranges_.insert(ranges_.erase(first, last), pieces.begin(), pieces.end());
}

std::span<const CodeRange> CodeMap::overlapping(const CodeRange& range) const {
    const auto first = std::partition_point(ranges_.begin(), ranges_.end(),
                                            [&](const CodeRange& old) { return old.end <= range.start; });
    return {first,
            std::partition_point(first, ranges_.end(), [&](const CodeRange& old) { return old.start < range.end; })};
}

const CodeRange* CodeMap::find(RuntimeAddress address) const {
    const auto range = std::partition_point(ranges_.begin(), ranges_.end(),
                                            [&](const CodeRange& known) { return known.end <= address; });
    return range != ranges_.end() && range->start <= address ? &*range : nullptr;
}

}  // namespace kprof::unwind
