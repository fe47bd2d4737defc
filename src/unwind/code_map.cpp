#include "unwind/unwinder.hpp"

namespace kprof::unwind {

void CodeMap::insert(const CodeRange& range) {
    if (range.end <= range.start) return;
    const auto first = std::partition_point(ranges_.begin(), ranges_.end(),
                                            [&](const CodeRange& old) { return old.end <= range.start; });
    const auto last =
        std::partition_point(first, ranges_.end(), [&](const CodeRange& old) { return old.start < range.end; });
    std::vector<CodeRange> pieces;
    if (first != last && first->start < range.start) pieces.emplace_back(*first).end = range.start;
    pieces.push_back(range);
    if (first != last && std::prev(last)->end > range.end) pieces.emplace_back(*std::prev(last)).start = range.end;
    ranges_.insert(ranges_.erase(first, last), pieces.begin(), pieces.end());
}

const CodeRange* CodeMap::find(RuntimeAddress address) const {
    const auto range = std::partition_point(ranges_.begin(), ranges_.end(),
                                            [&](const CodeRange& known) { return known.end <= address; });
    return range != ranges_.end() && range->start <= address ? &*range : nullptr;
}

}  // namespace kprof::unwind
