#include "render/page_samples.hpp"

#include <algorithm>
#include <utility>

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
    // In order, neighbours differ little, and a thread's samples have their high bytes in common.
    std::vector<Cell> known;
    known.reserve(entries_.size());
    for (const Entry& entry : entries_) known.push_back(entry.cell);
    std::sort(known.begin(), known.end());
    known.erase(std::unique(known.begin(), known.end()), known.end());
    std::vector<u32> threads, stack_steps, line_stacks, waits, contexts, cells;
    u32 last_stack = 0;
    for (const Cell& cell : known) {
        threads.push_back(cell.thread);
        stack_steps.push_back(cell.stack - std::exchange(last_stack, cell.stack));
        line_stacks.push_back(cell.line_stack);
        contexts.push_back(static_cast<u32>(cell.context));
        waits.push_back(static_cast<u32>(cell.wait));
    }
    std::vector<double> gaps, first, second;
    u64 previous = 0;
    for (const auto& [cell, time, measures] : entries_) {
        if (!cells.empty() && threads[cells.back()] != cell.thread) previous = 0;
        cells.push_back(static_cast<u32>(std::lower_bound(known.begin(), known.end(), cell) - known.begin()));
        const u64 steps = (time - std::exchange(previous, time)) / std::max<u64>(step_, 1);
        gaps.push_back(static_cast<double>(steps));
        first.push_back(measures[0]);
        second.push_back(measures[1]);
    }
    return {{"step", step_},
            {"hasDurations", has_durations_},
            {"cells",
             {{"threads", archive.add(threads)},
              {"stackSteps", archive.add(stack_steps)},
              {"lineStacks", archive.add(line_stacks)},
              {"waits", archive.add(waits)},
              {"contexts", archive.add(contexts)}}},
            {"samples",
             {{"cells", archive.add(cells)},
              {"gaps", archive.add(gaps)},
              {"first", archive.add(first)},
              {"second", archive.add(second)}}}};
}

}  // namespace kprof::render
