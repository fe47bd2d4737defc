#include "base/text.hpp"

#include <cmath>

#include "base/clock.hpp"
#include "count/output.hpp"
#include "count/ratios.hpp"
#include "diff/statistics.hpp"
#include "render/columns.hpp"

namespace kprof::count {
namespace {

using render::Columns;
using render::Ink;

/// With enough digits to show a change of a tenth of a percent.
std::string exact_duration(double nanoseconds) {
    return nanoseconds >= second ? fmt::format("{:.3f} s", nanoseconds / second)
                                 : fmt::format("{:.2f} ms", nanoseconds / millisecond);
}

std::string describe_count(const Counter& counter) {
    const events::Encoding& encoding = counter.spec.encodings.front();
    const double mean = diff::mean(counter.counts);
    if (events::unit_of(encoding.type, encoding.config) == "nanoseconds") return exact_duration(mean);
    // An event that happened in one run of many must not read as 0.
    return mean < 100 && mean != std::round(mean) ? fmt::format("{:.{}f}", mean, mean < 0.1 ? 6 : 1)
                                                  : format_count(std::round(mean));
}

std::string phrase_for(Obstacle obstacle) {
    return obstacle == Obstacle::not_supported   ? "not supported"
           : obstacle == Obstacle::not_permitted ? "not permitted"
                                                 : "not counted";
}

class CountsTable {
public:
    CountsTable(const Counts& counts, const render::Style& style) : counts_(counts), style_(style), columns_(style) {
        columns_.add_column("", Columns::Align::right);
        if (has_spread()) columns_.add_column("", Columns::Align::right);
        for (int column = 0; column < 2; ++column) columns_.add_column("", Columns::Align::left_whole);
    }

    std::string text() {
        add_times();
        for (const Counter& counter : counts_.counters) add_counter(counter);
        std::string text = style_.wrap(counts_.target, Ink::bold);
        if (has_spread())
            text += style_.wrap(
                fmt::format("Means of {} runs; ± is the standard deviation of a run.", counts_.elapsed.size()));
        text += '\n' + columns_.finish() + (notes_.empty() ? "" : "\n");
        for (const auto& [note, names] : notes_) text += style_.wrap(fmt::format("{}: {}.", join(names, ", "), note));
        return text;
    }

private:
    [[nodiscard]] bool has_spread() const { return counts_.elapsed.size() > 1; }

    void add(Columns::Cell figure, const Series& series, const std::string& name, const std::string& remark) {
        std::vector<Columns::Cell> cells{std::move(figure), name, remark};
        const double mean = series.size() > 1 ? diff::mean(series) : 0;
        if (has_spread())
            cells.emplace(cells.begin() + 1,
                          mean > 0 ? fmt::format("±{:.1f}%", 100 * std::sqrt(diff::variance(series)) / mean) : "");
        columns_.add_row(std::move(cells));
    }

    void note(const std::string& name, const std::string& text) {
        const auto same =
            std::find_if(notes_.begin(), notes_.end(), [&](const auto& each) { return each.first == text; });
        (same != notes_.end() ? *same : notes_.emplace_back(text, std::vector<std::string>())).second.push_back(name);
    }

    void add_times() {
        const double elapsed = diff::mean(counts_.elapsed);
        const double cpu = diff::mean(counts_.cpu);
        add({exact_duration(elapsed), Ink::bold}, counts_.elapsed, "elapsed", "");
        add({exact_duration(cpu), Ink::bold}, counts_.cpu, "CPU time", fmt::format("{:.2f} CPUs busy", cpu / elapsed));
        if (!counts_.system.empty()) {
            add(exact_duration(diff::mean(counts_.user)), counts_.user, "  user", "");
            add(exact_duration(diff::mean(counts_.system)), counts_.system, "  system", "");
        }
        if (!counts_.memory.empty())
            add({(counts_.memory_is_bound ? "≤" : "") + format_size(diff::mean(counts_.memory)), Ink::bold},
                counts_.memory, "peak memory", "of the largest process");
        columns_.add_lines("\n");
    }

    void add_counter(const Counter& counter) {
        const std::string& name = counter.spec.name;
        if (counter.obstacle != Obstacle::none) {
            add(phrase_for(counter.obstacle), {}, name, "");
            return note(name, counter.reason.sentence());
        }
        std::vector<std::string> remarks;
        if (const auto ratio = ratio_of(counter, counts_); ratio && !ratio->text.empty())
            remarks.push_back(ratio->text);
        if (counter.is_scaled) {
            remarks.push_back(fmt::format("scaled from {:.1f}%", std::floor(counter.running_percent() * 10) / 10));
            note(name, "estimates, from the part of the time in which each had a hardware counter");
        }
        if (counter.lacks_kernel) {
            remarks.emplace_back("user space only");
            note(name, "the kernel's part is left out, because " + counter.reason.sentence());
        }
        if (counter.is_accounted) note(name, "from the kernel's accounts, since counting is not permitted");
        add((counter.is_scaled ? "~" : "") + describe_count(counter), counter.counts, name, join(remarks, "; "));
    }

    const Counts& counts_;
    const render::Style& style_;
    Columns columns_;
    /// Each with the events that it is about.
    std::vector<std::pair<std::string, std::vector<std::string>>> notes_;
};

}  // namespace

std::string counts_text(const Counts& counts, const render::Style& style) { return CountsTable(counts, style).text(); }

}  // namespace kprof::count
