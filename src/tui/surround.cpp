#include "tui/surround.hpp"

#include "base/text.hpp"
#include "base/unicode.hpp"

namespace kprof::tui {
namespace {

std::string tab_of(View view) { return fmt::format(" {} ", view_names.at(static_cast<size_t>(view))); }

size_t width_of(const std::string& text) { return display_width(printable(text)); }

/// What doesn't fit makes way from the second part on, so that the event and the latest step stay.
std::string trail(std::vector<std::string> parts, size_t columns) {
    const std::string separator = " › ";
    for (size_t dropped = 1; width_of(join(parts, separator)) > columns && parts.size() > (dropped == 1 ? 2 : 3);
         ++dropped) {
        if (dropped > 1) parts.erase(parts.begin() + 2);
        parts[1] = fmt::format("{} more", dropped);
    }
    return join(parts, separator);
}

}  // namespace

Area Surround::area_on(const Terminal& terminal) const {
    const size_t top = strip_row + (chart != nullptr ? 1 : 0);
    return {top, terminal.rows() - top - 1 - std::min<size_t>(warnings.size(), terminal.rows() >= 30 ? 3 : 2),
            terminal.columns()};
}

std::optional<View> Surround::tab_at(size_t column) const {
    size_t end = 0;
    for (const View each : views) {
        if (column < (end += tab_of(each).size())) return each;
    }
    return std::nullopt;
}

void Surround::draw(Terminal& terminal) const {
    size_t at = 0;
    for (const View each : views)
        at = terminal.put(tabs_row, at, tab_of(each), {each == view ? Ink::bold : Ink::plain, each == view});
    terminal.put(tabs_row, std::max(at + 1, terminal.columns() - std::min(terminal.columns(), width_of(state.text))),
                 state.text, {state.ink});
    terminal.put(1, 0, trail(whereabouts, terminal.columns()), {Ink::bold});
    for (size_t line = 0; line < std::min<size_t>(heading.size(), 2); ++line)
        terminal.put(2 + line, 0, heading[line].text, {heading[line].ink});
    if (chart != nullptr) Strip{*chart}.draw(terminal, strip_row, window);

    const Area area = area_on(terminal);
    const size_t first = area.top + area.rows;
    const size_t shown = terminal.rows() - 1 - first;
    for (size_t line = 0; line < shown; ++line) {
        const size_t others = line + 1 == shown ? warnings.size() - shown : 0;
        const bool is_cut = width_of(warnings[line]) + 2 > terminal.columns();
        const std::string ending = others != 0 ? fmt::format(" (w: {} more)", others) : is_cut ? " (w)" : "";
        const size_t after =
            terminal.put(first + line, 0, "! " + warnings[line], {Ink::yellow}, terminal.columns() - ending.size());
        terminal.put(first + line, after, ending, {Ink::bold});
    }
}

void draw_footer(Terminal& terminal, const Phrase& phrase, bool with_keys) {
    const size_t row = terminal.rows() - 1;
    terminal.fill(row, 0, phrase.text, {phrase.ink}, terminal.columns());
    for (const std::string keys : {"Backspace back  Tab view  ? keys  q quit", "? keys  q quit"}) {
        if (!with_keys || width_of(phrase.text) + 2 + keys.size() >= terminal.columns()) continue;
        terminal.put(row, terminal.columns() - keys.size() - 1, keys, {Ink::dim});
        break;
    }
}

}  // namespace kprof::tui
