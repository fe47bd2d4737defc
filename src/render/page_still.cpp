#include "render/page_still.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "render/diff_summary.hpp"
#include "render/escape.hpp"
#include "render/page.hpp"
#include "render/style.hpp"

namespace kprof::render {
namespace {

using Measures = PageSamples::Measures;

void add_to(Measures& sum, const Measures& more) {
    sum[0] += more[0];
    sum[1] += more[1];
}

class Still {
public:
    explicit Still(const StillSubject& subject) : subject_(subject) {
        for (const PageSamples::Entry& entry : subject.samples.entries()) add_to(whole_, entry.measures);
    }

    [[nodiscard]] std::string table() const {
        constexpr size_t most_functions = 20;
        std::vector<Measures> costs(subject_.functions.size());
        for (const PageSamples::Entry& entry : subject_.samples.entries())
            add_to(costs[subject_.stacks.nodes()[entry.cell.stack].frame], entry.measures);
        const auto size = [&](u32 id) {
            return subject_.is_diff ? std::abs(costs[id][1] - costs[id][0]) : costs[id][0];
        };
        std::vector<u32> order(costs.size());
        std::iota(order.begin(), order.end(), 0);
        std::erase_if(order, [&](u32 id) { return size(id) == 0; });
        std::stable_sort(order.begin(), order.end(), [&](u32 a, u32 b) { return size(a) > size(b); });
        const size_t shown = std::min(order.size(), most_functions);
        std::string rows;
        for (const u32 id : std::span(order).first(shown)) {
            rows += fmt::format("<tr><td class=\"number\">{}<td class=\"name\">{}<td class=\"image\">{}\n",
                                escape_markup(describe(costs[id])), escape_markup(subject_.functions[id].label),
                                escape_markup(subject_.functions[id].image));
        }
        return fmt::format(
            "<h3>{}: {} of {}</h3>\n<div class=\"sheet\"><table><thead><tr><th class=\"number\">Self<th>Function<th "
            "class=\"image\">Image<tbody>\n{}</table></div>\n",
            subject_.is_diff ? "The largest changes" : "The top functions", shown,
            format_count(static_cast<double>(order.size())), rows);
    }

    std::string graph() {
        std::map<std::string, std::vector<const PageSamples::Entry*>> programs;
        for (const PageSamples::Entry& entry : subject_.samples.entries()) {
            const PageSamples::Cell& cell = entry.cell;
            programs[cell.context != Context::task ? context_label(cell.context)
                     : subject_.programs.empty()   ? ""
                                                   : subject_.programs[cell.thread]]
                .push_back(&entry);
        }
        double left = 0;
        for (const auto& [name, entries] : programs) {
            Measures sum{};
            for (const PageSamples::Entry* entry : entries) add_to(sum, entry->measures);
            if (share_of(sum) < narrowest) continue;
            const PageFunction program{.label = name, .image = "group", .kind = "group"};
            if (!name.empty()) add_box(program, sum, left, 0);
            add_stacks(entries, left, name.empty() ? 0 : 1);
            left += share_of(sum);
        }
        const std::string left_out =
            drawn_ >= 99.995 || rows_ == 0
                ? ""
                : fmt::format(" {} ends in frames too narrow or too deep to draw.", format_percent(100 - drawn_));
        return fmt::format(
            "<p class=\"note\">A function hangs below its caller. {}{}</p>\n<svg width=\"100%\" height=\"{}\" "
            "font-size=\"12\" font-family=\"monospace\" role=\"img\" aria-label=\"Flame graph\">\n{}</svg>\n",
            subject_.is_diff ? "Widths are of the new runs; red costs more than before, and blue less."
                             : "Width is share of the total.",
            left_out, rows_ * row_height, boxes_);
    }

private:
    /// In percent of the width.
    static constexpr double narrowest = 0.25;
    static constexpr double narrowest_with_label = 2;
    static constexpr u32 most_rows = 60;
    static constexpr u32 row_height = 18;

    [[nodiscard]] double share_of(const Measures& cost) const {
        const size_t measure = subject_.is_diff ? 1 : 0;
        return whole_[measure] > 0 ? 100 * cost[measure] / whole_[measure] : 0;
    }

    [[nodiscard]] std::string describe(const Measures& cost) const {
        const std::string first = format_weight(cost[0], subject_.unit);
        if (!subject_.is_diff) return fmt::format("{}, {}", format_percent(share_of(cost)), first);
        return fmt::format("{} → {}, {}", first, format_weight(cost[1], subject_.unit),
                           describe_change(diff::plain_change({{{cost[0]}, {cost[1]}}}), subject_.unit));
    }

    void add_stacks(const std::vector<const PageSamples::Entry*>& entries, double left, u32 row) {
        const std::span<const StackNode> nodes = subject_.stacks.nodes();
        std::vector<Measures> totals(nodes.size());
        for (const PageSamples::Entry* entry : entries) add_to(totals[entry->cell.stack], entry->measures);
        std::vector<u32> wide;
        for (auto stack = static_cast<u32>(nodes.size() - 1); stack > 0; --stack) {
            add_to(totals[nodes[stack].caller], totals[stack]);
            if (share_of(totals[stack]) >= narrowest) wide.push_back(stack);
        }
        // The heaviest come first, which also puts each after its caller.
        std::sort(wide.begin(), wide.end(),
                  [&](u32 a, u32 b) { return std::pair(share_of(totals[b]), a) < std::pair(share_of(totals[a]), b); });
        // For each frame that was drawn, where its next callee goes.
        std::map<u32, std::pair<double, u32>> places{{0, {left, row}}};
        for (const u32 stack : wide) {
            const auto place = places.find(nodes[stack].caller);
            if (place == places.end() || place->second.second == most_rows) continue;
            auto& [next_left, its_row] = place->second;
            add_box(subject_.functions[nodes[stack].frame], totals[stack], next_left, its_row);
            places[stack] = {next_left, its_row + 1};
            next_left += share_of(totals[stack]);
        }
        for (const PageSamples::Entry* entry : entries)
            drawn_ += places.contains(entry->cell.stack) ? share_of(entry->measures) : 0;
    }

    /// A class, and the colour to use without a style sheet.
    [[nodiscard]] std::pair<std::string_view, std::string_view> paint_for(const PageFunction& function,
                                                                          const Measures& cost) const {
        if (!subject_.is_diff) return {function.kind, "#f7b267"};
        // It must be large both for the frame and for the whole, or noise would be loudest.
        if (std::abs(cost[1] - cost[0]) < std::max(cost[0] / 20, whole_[0] / 100)) return {"same", "#e4e7eb"};
        return cost[1] > cost[0] ? std::pair("slower", "#f7776d") : std::pair("faster", "#62a8f5");
    }

    /// Each is a picture of its own, which clips its label at any width of the window.
    void add_box(const PageFunction& function, const Measures& cost, double left, u32 row) {
        constexpr size_t longest_label = 200;
        const auto [css_class, colour] = paint_for(function, cost);
        const std::string label = escape_markup(clip(printable(function.label), longest_label));
        const double width = share_of(cost);
        boxes_ += fmt::format(R"(<svg x="{:.2f}%" y="{}" width="{:.2f}%" height="{}"><title>{} ({}): {}</title>)"
                              R"(<rect class="{}" width="100%" height="100%" fill="{}" stroke="#fff"/>{}</svg>)"
                              "\n",
                              left, row * row_height, width, row_height, label, escape_markup(function.image),
                              escape_markup(describe(cost)), css_class, colour,
                              width < narrowest_with_label ? "" : R"(<text x="4" y="13">)" + label + "</text>");
        rows_ = std::max(rows_, row + 1);
    }

    const StillSubject& subject_;
    Measures whole_{};
    std::string boxes_;
    u32 rows_ = 0;
    /// The share of the samples whose innermost frame is drawn.
    double drawn_ = 0;
};

}  // namespace

std::string still_markup(const StillSubject& subject) {
    Still still(subject);
    return still.table() + "<h3>The flame graph</h3>\n" + still.graph();
}

}  // namespace kprof::render
