#include "tui/strip.hpp"

#include "base/text.hpp"

namespace kprof::tui {
namespace {

/// With as many decimals as there is room for.
std::string label_for(u64 time) {
    const double seconds = analysis::in_seconds(time);
    const double scale = std::pow(10, seconds < 0.01 ? 5 : seconds < 10 ? 3 : seconds < 1000 ? 2 : 0);
    return format_number(std::round(seconds * scale) / scale) + " s";
}

}  // namespace

std::pair<size_t, size_t> Strip::columns_of(const std::optional<Window>& window) const {
    const Window range = window.value_or(Window());
    return {chart.axis.position(range.from), chart.axis.position(range.until - 1)};
}

Window Strip::window_of(size_t first, size_t last) const {
    return {std::max(chart.axis.start(first), chart.axis.from), chart.axis.start(last + 1)};
}

size_t Strip::column_at(size_t screen_column) const {
    return std::min(screen_column - std::min(screen_column, label_width), chart.weights.size() - 1);
}

void Strip::draw(Terminal& terminal, size_t row, const std::optional<Window>& window) const {
    static constexpr std::array levels{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const analysis::TimeAxis& axis = chart.axis;
    // A short last interval would else stand out by chance.
    const auto height = [&](size_t column) {
        return chart.weights[column] / static_cast<double>(std::max(axis.length(column), axis.interval / 2 + 1));
    };
    double highest = 0;
    for (size_t column = 0; column < chart.weights.size(); ++column) highest = std::max(highest, height(column));
    const auto [first, last] = columns_of(window);
    terminal.put(row, 0, fmt::format("{:>{}}", label_for(axis.from), label_width - 2), {Ink::dim});
    for (size_t column = 0; column < chart.weights.size(); ++column) {
        const double level = height(column) > 0 ? std::max(std::round(8 * height(column) / highest), 1.0) : 0;
        const bool is_outside = column < first || column > last;
        terminal.put(row, label_width + column, is_outside && level == 0 ? "·" : levels.at(static_cast<size_t>(level)),
                     {is_outside ? Ink::dim
                      : window   ? Ink::red
                                 : Ink::cyan});
    }
    if (window) {
        terminal.put(row, label_width + first - 1, "[", {Ink::bold});
        terminal.put(row, label_width + last + 1, "]", {Ink::bold});
    }
    terminal.put(row, label_width + chart.weights.size() + 1, label_for(axis.until), {Ink::dim});
}

bool RangePicker::handle(const Key& key, const Strip& strip, Place& place) {
    if (anchor_) {
        if (key.code != Key::release) return key.code == Key::press;
        const size_t column = strip.column_at(key.column);
        place.query.window = strip.window_of(std::min(*anchor_, column), std::max(*anchor_, column));
        return false;
    }
    auto [first, last] = strip.columns_of(place.query.window);
    const char32_t motion = key.motion();
    const bool is_far = motion == 'H' || motion == 'L';
    const size_t end = strip.chart.weights.size() - 1;
    if (motion == Key::tab || motion == ' ') {
        holds_end_ = !holds_end_;
    } else if (motion == 'z') {
        place.strip = place.strip == place.query.window ? Window() : place.query.window.value_or(Window());
    } else if (motion == Key::left || motion == Key::right || is_far) {
        size_t& held = holds_end_ ? last : first;
        const size_t by = is_far ? 10 : 1;
        held = motion == Key::left || motion == 'H' ? held - std::min(held, by) : held + by;
        held = holds_end_ ? std::clamp(held, first, end) : std::min(held, last);
        place.query.window = strip.window_of(first, last);
    } else if (motion == '<' || motion == '>') {
        const size_t by = std::min(last - first + 1, motion == '<' ? first : end - last);
        place.query.window =
            motion == '<' ? strip.window_of(first - by, last - by) : strip.window_of(first + by, last + by);
    }
    return motion != Key::enter && motion != 'r';
}

std::string RangePicker::hints() const {
    if (anchor_) return "Let go at the other end of the range";
    return fmt::format("←→ H L move the {}  Tab other end  < > both  z zoom  1,2.5 type  Enter done",
                       holds_end_ ? "end" : "start");
}

}  // namespace kprof::tui
