#pragma once

#include <array>
#include <vector>

#include "analysis/selection.hpp"
#include "render/page_archive.hpp"

namespace kprof::render {

/// One event's samples, as a page holds them. page/profile.js describes their JSON.
class PageSamples {
public:
    /// All that tells samples apart, but for their times.
    struct Cell {
        u32 thread = 0;
        u32 stack = 0;
        u32 line_stack = 0;
        WaitCause wait = WaitCause::none;
        Context context = Context::task;

        auto operator<=>(const Cell&) const = default;  // NOLINT(modernize-use-nullptr): it sees the implicit 0
    };
    /// A weight and a count of samples or, in a comparison, the mean weights of an old and a new run.
    using Measures = std::array<double, 2>;
    struct Entry {
        Cell cell;
        u64 time = 0;
        Measures measures{};
    };

    /// Times are rounded down to multiples of `step` microseconds, and alike entries then summed. With a step of 0 they
    /// have no times. Those of an event with durations are never summed, since their weights tell when they end.
    PageSamples(std::vector<Entry> entries, u64 step, bool has_durations);

    [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
    [[nodiscard]] Json to_json(PageArchive& archive) const;

private:
    /// By thread, and then by time.
    std::vector<Entry> entries_;
    u64 step_;
    bool has_durations_;
};

}  // namespace kprof::render
