#include "render/page_samples.hpp"

#include <algorithm>

#include "base/hash_map.hpp"

namespace kprof::render {

PageSamples::PageSamples(std::vector<Entry> entries, u64 step, bool has_durations)
    : entries_(std::move(entries)), step_(step), has_durations_(has_durations && step != 0) {
    for (Entry& entry : entries_) entry.time = step == 0 ? 0 : entry.time / step * step;
    const auto place = [](const Entry& entry) { return std::tie(entry.cell.thread, entry.time, entry.cell); };
    std::stable_sort(entries_.begin(), entries_.end(),
                     [&](const Entry& a, const Entry& b) { return place(a) < place(b); });
    if (has_durations_ || entries_.empty()) return;
    auto last = entries_.begin();
    for (auto next = last + 1; next != entries_.end(); ++next) {
        if (place(*next) != place(*last)) {
            *++last = *next;
            continue;
        }
        last->measures[0] += next->measures[0];
        last->measures[1] += next->measures[1];
    }
    entries_.erase(last + 1, entries_.end());
}

Json PageSamples::to_json(PageArchive& archive) const {
    WordPairMap<u32> known;
    std::vector<u32> threads, stacks, line_stacks, waits, cells;
    std::vector<double> gaps, first, second;
    u64 previous = 0;
    for (const auto& [cell, time, measures] : entries_) {
        if (!threads.empty() && threads.back() != cell.thread) previous = 0;
        const WordPair key{pack(cell.thread, cell.stack), pack(cell.line_stack, static_cast<u32>(cell.wait))};
        const auto [entry, is_new] = known.try_emplace(key, static_cast<u32>(threads.size()));
        if (is_new) {
            threads.push_back(cell.thread);
            stacks.push_back(cell.stack);
            line_stacks.push_back(cell.line_stack);
            waits.push_back(static_cast<u32>(cell.wait));
        }
        cells.push_back(entry->second);
        const u64 steps = (time - std::exchange(previous, time)) / std::max<u64>(step_, 1);
        gaps.push_back(static_cast<double>(steps));
        first.push_back(measures[0]);
        second.push_back(measures[1]);
    }
    return {{"step", step_},
            {"hasDurations", has_durations_},
            {"cells",
             {{"threads", archive.add(threads)},
              {"stacks", archive.add(stacks)},
              {"lineStacks", archive.add(line_stacks)},
              {"waits", archive.add(waits)}}},
            {"samples",
             {{"cells", archive.add(cells)},
              {"gaps", archive.add(gaps)},
              {"first", archive.add(first)},
              {"second", archive.add(second)}}}};
}

}  // namespace kprof::render
