#include "base/text.hpp"
#include "base/unicode.hpp"
#include "tui/outline.hpp"
#include "tui/panes.hpp"

namespace kprof::tui {
namespace {

class TablePane : public Pane {
public:
    TablePane(Scene& scene, Place& place, bool is_after_step)
        : scene_(scene),
          view_(place.view),
          is_searching_(!place.search.empty()),
          cursor_(place.cursor()),
          outline_(scene, place),
          search_(scene, view_ == View::tree ? place.search : "") {
        const std::optional<size_t> line = outline_.find(cursor_.key);
        is_lost_ = !line && cursor_.is_held && !is_after_step;
        if (!is_lost_) go_to(line.value_or(cursor_.is_held ? cursor_.line : 0));
    }

    void draw(Terminal& terminal, const Area& area) override {
        const size_t shown = area.rows - 1;
        const size_t count = outline_.lines().size();
        if (!cursor_.is_held && cursor_.line >= shown) go_to(0);
        if (cursor_.is_held && !is_lost_) keep_in_sight(cursor_, count, shown);
        cursor_.first_shown = std::min(cursor_.first_shown, count - std::min(count, shown));

        std::vector<Phrase> titles;
        for (const Sheet::Column& column : outline_.sheet().columns) titles.push_back({column.title, Ink::bold});
        const size_t start = draw_cells(terminal, area.top, titles, {"Image", Ink::bold}, false);
        terminal.put(area.top, start + (has_branches() ? 2 : 0), outline_.sheet().name_title, {Ink::bold});
        if (count == 0)
            terminal.put(area.top + 2, 2, is_searching_ ? "Nothing matches." : "There are no samples here.");

        // Deep lines are moved to the left, as far as the cursor's name needs.
        const size_t room = area.columns - std::min(area.columns, start);
        const size_t wanted = has_cursor() ? outline_.lines()[cursor_.line].depth : 0;
        const size_t stride = std::max<size_t>(room / 4, 1);
        const size_t shift = wanted > 2 * stride ? (wanted / stride - 1) * stride : 0;
        const std::vector<Topic> topics =
            topics_from(cursor_.first_shown, std::min(shown, count - cursor_.first_shown));
        for (size_t i = 0; i < topics.size(); ++i)
            draw_line(terminal, area.top + 1 + i, cursor_.first_shown + i, topics[i], shift, room);
    }

    Effect handle(const Key& key, const Area& area) override {
        const size_t count = outline_.lines().size();
        if (count == 0) return Effect::ignored;
        if (key.code == Key::press) return click(key, area);
        if (view_ == View::tree && is_searching_ && (key.code == 'n' || key.code == 'N')) {
            if (const std::vector<u64> path = search_.advance(key.code == 'n'); !path.empty())
                hold(outline_.find(outline_.reveal(path)).value_or(0));
            return Effect::move;
        }
        char32_t motion = key.motion();
        if (is_searching_ && (motion == 'n' || motion == 'N')) motion = motion == 'n' ? Key::down : Key::up;
        if (move_cursor(cursor_, {motion}, count, area.rows - 1)) return hold(cursor_.line);
        if (!has_cursor() || !has_branches()) return Effect::ignored;
        const Outline::Line line = outline_.lines()[cursor_.line];
        if (motion == Key::left && !line.is_open)
            return hold(line.parent != Outline::no_parent ? line.parent : cursor_.line);
        if (motion == Key::right && line.is_open) return hold(cursor_.line + 1);
        return motion == Key::enter || motion == Key::left || motion == Key::right ? toggle() : Effect::ignored;
    }

    [[nodiscard]] std::optional<Topic> topic() const override {
        return has_cursor() && outline_.lines()[cursor_.line].others == 0
                   ? std::optional(topic_of(outline_.lines()[cursor_.line]))
                   : std::nullopt;
    }

    [[nodiscard]] std::string hints() const override {
        if (is_lost_) return "The chosen row has no samples now  ↑↓ choose another";
        if (view_ == View::tree && is_searching_) return search_.summary();
        if (is_searching_)
            return fmt::format("{} of {}  Esc ends the search",
                               format_count(static_cast<double>(outline_.rows_found())),
                               count_of(static_cast<double>(outline_.sheet().rows), "row"));
        if (view_ == View::threads) return "Enter this thread  p its process  f its name  x exclude";
        if (view_ == View::images) return "Enter zoom  f focus  x exclude  H hide  K kernel  s sort";
        if (view_ == View::tree) return "Enter open  a annotate  f focus  / search  o its row";
        const bool is_on_branch = has_cursor() && outline_.lines()[cursor_.line].branch != nullptr;
        return is_on_branch ? "← is a caller, → a callee  Enter open  o its row  f focus"
                            : "Enter callers and callees  a annotate  f focus  / search";
    }

private:
    [[nodiscard]] bool has_branches() const { return view_ == View::functions || view_ == View::tree; }
    [[nodiscard]] bool has_cursor() const { return !is_lost_ && !outline_.lines().empty(); }

    [[nodiscard]] Topic topic_of(const Outline::Line& line) const {
        if (line.others != 0)
            return {count_of(line.others, line.branch->towards == Towards::callers ? "more caller" : "more callee")};
        return line.branch != nullptr ? scene_.topic_of(line.branch->function) : outline_.sheet().topic(line.row);
    }

    /// Functions that would look alike get their full names.
    [[nodiscard]] std::vector<Topic> topics_from(size_t first, size_t count) const {
        std::vector<Topic> topics;
        std::map<std::string, std::set<std::string>> meanings;
        for (const Outline::Line& line : std::span(outline_.lines()).subspan(first, count)) {
            const Topic& topic = topics.emplace_back(topic_of(line));
            meanings[topic.name].insert(topic.full_name);
        }
        for (Topic& topic : topics) {
            if (meanings[topic.name].size() > 1 && !topic.full_name.empty()) topic.name = topic.full_name;
        }
        return topics;
    }

    void go_to(size_t line) {
        is_lost_ = false;
        if (outline_.lines().empty()) return;
        cursor_.line = std::min(line, outline_.lines().size() - 1);
        cursor_.key = outline_.lines()[cursor_.line].key;
    }

    Effect hold(size_t line) {
        go_to(line);
        cursor_.is_held = true;
        outline_.pin(cursor_.line);
        return Effect::move;
    }

    Effect toggle() {
        const Outline::Line line = outline_.lines()[cursor_.line];
        if (!line.can_open) return Effect::move;
        outline_.set_open(cursor_.line, !line.is_open);
        hold(cursor_.line);
        // What has opened should be seen.
        constexpr size_t rows_above = 4;
        if (!line.is_open)
            cursor_.first_shown = std::max(cursor_.first_shown, cursor_.line - std::min(cursor_.line, rows_above));
        return Effect::step;
    }

    Effect click(const Key& key, const Area& area) {
        const size_t line = cursor_.first_shown + key.row - area.top - 1;
        if (key.row == area.top || line >= outline_.lines().size()) return Effect::move;
        if (line != cursor_.line || !has_cursor()) return hold(line);
        return has_branches() ? toggle() : Effect::ignored;
    }

    /// Returns the column where the name starts.
    size_t draw_cells(Terminal& terminal, size_t row, const std::vector<Phrase>& cells, const Phrase& image,
                      bool is_chosen) const {
        constexpr size_t gap = 2;
        const Sheet& sheet = outline_.sheet();
        size_t at = 0;
        for (size_t i = 0; i < sheet.columns.size(); ++i) {
            const Sheet::Column& column = sheet.columns[i];
            if (terminal.columns() < column.least_screen) continue;
            const Phrase cell = i < cells.size() ? cells[i] : Phrase();
            const size_t width = display_width(printable(cell.text));
            // A number is never cut or overwritten, since it would then be another. One that is too wide moves the
            // rest.
            const size_t room = column.is_text ? column.width : std::max(column.width, width);
            terminal.put(row, column.is_text ? at : at + room - width, cell.text, {cell.ink, is_chosen}, room);
            at += room + gap;
        }
        if (!sheet.has_images) return at;
        const size_t width = std::clamp<size_t>((terminal.columns() - std::min(terminal.columns(), at)) / 4, 8, 28);
        terminal.put(row, at, image.text, {image.ink, is_chosen}, width);
        return at + width + 1;
    }

    void draw_line(Terminal& terminal, size_t row, size_t position, const Topic& topic, size_t shift,
                   size_t room) const {
        const Outline::Line& line = outline_.lines()[position];
        const bool is_chosen = has_cursor() && position == cursor_.line;
        const Ink ink = line.others != 0 ? Ink::dim : render::ink_for_space(topic.space);
        terminal.fill(row, 0, "", {Ink::plain, is_chosen}, terminal.columns());
        const Sheet& sheet = outline_.sheet();
        size_t at = draw_cells(terminal, row,
                               line.branch != nullptr ? sheet.cells_of_branch(*line.branch) : sheet.cells(line.row),
                               {topic.image, ink}, is_chosen);
        if (has_branches()) {
            // A line that lies beyond either margin says how deep it is.
            const size_t indent = line.depth;
            const size_t furthest = room * 2 / 3;
            const std::string margin =
                indent < shift ? fmt::format("‹{}", line.depth)
                : indent - shift > furthest
                    ? fmt::format("{:>{}}›", line.depth, furthest - std::min<size_t>(furthest, 1))
                    : std::string(indent - shift, ' ');
            const char* arrow = line.branch == nullptr || view_ == View::tree ? ""
                                : line.branch->towards == Towards::callers    ? "← "
                                                                              : "→ ";
            at = terminal.put(row, at,
                              margin + (!line.can_open ? "  "
                                        : line.is_open ? "▾ "
                                                       : "▸ "),
                              {Ink::dim, is_chosen});
            at = terminal.put(row, at, arrow, {Ink::cyan, is_chosen});
        }
        const bool is_match = line.branch != nullptr && line.others == 0 && search_.matches(line.branch->function);
        at = terminal.put(row, at, topic.name, {ink, is_chosen, is_match ? Fill::match : Fill::none});
        if (line.is_recursive) terminal.put(row, at, " [recursive]", {Ink::dim, is_chosen});
    }

    Scene& scene_;
    View view_;
    bool is_searching_;
    Cursor& cursor_;
    Outline outline_;
    TreeSearch search_;
    /// The cursor's row has no samples at present.
    bool is_lost_ = false;
};

}  // namespace

std::unique_ptr<Pane> make_table_pane(Scene& scene, Place& place, bool is_after_step) {
    return std::make_unique<TablePane>(scene, place, is_after_step);
}

}  // namespace kprof::tui
