#include "render/chart.hpp"

#include <fmt/format.h>

#include <array>

#include "base/text.hpp"
#include "base/unicode.hpp"

namespace kprof::render {
namespace {

std::string blocks(std::span<const double> heights) {
    static constexpr std::array levels{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    std::string line;
    for (const double height : heights)
        line += height > 0 ? levels.at(static_cast<size_t>(std::clamp(std::round(height * 8), 1.0, 8.0)) - 1) : " ";
    return line;
}

std::string ruler(const analysis::TimeAxis& axis, size_t first, size_t count) {
    std::string line;
    for (size_t column = 0; column < count; ++column) {
        const u64 start = axis.start(first + column);
        const std::string tick = "|" + format_number(analysis::in_seconds(start));
        if (start / axis.interval % 10 != 0 || line.size() > column ||
            (column != 0 && column + tick.size() > count + 2))
            continue;
        line.resize(column, ' ');
        line += tick;
    }
    return line.empty() ? "|" + format_number(analysis::in_seconds(axis.start(first))) : line;
}

}  // namespace

void chart_text(OutputStream& out, const views::Chart& chart, const Style& style) {
    const size_t room = style.width != 0 ? style.width : 160;
    const size_t count = chart.axis.count();
    const size_t band = std::min(count, std::max<size_t>(room, 12) - 2);
    size_t widest_label = 0;
    for (const views::Chart::Track& track : chart.tracks)
        widest_label = std::max(widest_label, display_width(printable(track.label)));
    const bool has_labels_beside = band + 2 + widest_label <= room;

    for (size_t first = 0; first < count; first += band) {
        const size_t columns = std::min(band, count - first);
        out << "\n";
        for (const views::Chart::Track& track : chart.tracks) {
            const bool is_whole = &track == chart.tracks.data();
            const std::string line = style.paint(blocks(std::span(track.heights).subspan(first, columns)),
                                                 is_whole ? Ink::plain : Ink::cyan);
            const std::string label = style.fit(track.label, 0);
            out << (has_labels_beside ? fmt::format("{}  {}\n", line, label)
                                      : fmt::format("{}\n{}\n", trim(label), line));
            if (!is_whole) continue;
            std::string marks;
            for (size_t i = first; i < first + columns; ++i) marks += chart.marks[i] ? '^' : ' ';
            marks.erase(marks.find_last_not_of(' ') + 1);
            if (!marks.empty()) out << style.paint(marks, Ink::red) << "\n";
        }
        out << style.paint(ruler(chart.axis, first, columns), Ink::dim) << "\n";
    }
    out << style.wrap(fmt::format("Seconds from the start; a column is {} s.",
                                  format_number(analysis::in_seconds(chart.axis.interval))),
                      Ink::dim);
}

}  // namespace kprof::render
