#include "tui/pane.hpp"

namespace kprof::tui {

bool move_cursor(Cursor& cursor, const Key& key, size_t count, size_t shown) {
    const auto back = [](size_t& line, size_t by) { line -= std::min(line, by); };
    const size_t page = std::max<size_t>(shown, 2) - 1;
    const char32_t motion = key.motion();
    const size_t by = motion == Key::wheel_up || motion == Key::wheel_down ? 3 : page;
    if (motion == Key::up) {
        back(cursor.line, 1);
    } else if (motion == Key::down) {
        ++cursor.line;
    } else if (motion == Key::page_up || motion == Key::wheel_up) {
        back(cursor.line, by);
        back(cursor.first_shown, by);
    } else if (motion == Key::page_down || motion == Key::wheel_down) {
        cursor.line += by;
        cursor.first_shown += by;
    } else if (motion == Key::home || motion == Key::end) {
        cursor.line = motion == Key::home ? 0 : count;
    } else {
        return false;
    }
    cursor.line = std::min(cursor.line, std::max<size_t>(count, 1) - 1);
    return true;
}

void keep_in_sight(Cursor& cursor, size_t count, size_t shown) {
    if (shown == 0) return;
    const size_t margin = std::min<size_t>(2, (shown - 1) / 2);
    const size_t latest = cursor.line - std::min(cursor.line, margin);
    const size_t earliest = cursor.line + margin + 1 - std::min(cursor.line + margin + 1, shown);
    cursor.first_shown = std::min(std::clamp(cursor.first_shown, earliest, latest), count - std::min(count, shown));
}

}  // namespace kprof::tui
