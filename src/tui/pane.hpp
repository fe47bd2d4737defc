#pragma once

#include "tui/scene.hpp"

namespace kprof::tui {

/// Rows of the screen, at its whole width.
struct Area {
    size_t top = 0;
    size_t rows = 0;
    size_t columns = 0;
};

/// A view of a scene in the middle of the screen. All that it has to remember is in the `Place`, so it can be made
/// afresh at any time.
class Pane {
public:
    /// A step is what going back undoes.
    enum class Effect { ignored, move, step };

    virtual ~Pane() = default;

    virtual void draw(Terminal& terminal, const Area& area) = 0;
    virtual Effect handle(const Key& key, const Area& area) = 0;
    /// What the cursor is on.
    [[nodiscard]] virtual std::optional<Topic> topic() const { return std::nullopt; }
    /// For the line that says where the user is.
    [[nodiscard]] virtual std::string whereabouts() const { return ""; }
    /// The keys that matter most here, or what the last one has found.
    [[nodiscard]] virtual std::string hints() const = 0;
};

/// Moves among `count` lines, of which `shown` are on the screen. Returns false for a key that isn't for that.
bool move_cursor(Cursor& cursor, const Key& key, size_t count, size_t shown);
/// Scrolls no more than it takes to show the cursor with a little around it.
void keep_in_sight(Cursor& cursor, size_t count, size_t shown);

}  // namespace kprof::tui
