#include "tui/flame_layout.hpp"
#include "tui/panes.hpp"
#include "tui/tree_search.hpp"

namespace kprof::tui {
namespace {

/// Its last row describes the chosen box.
class FlamePane : public Pane {
public:
    FlamePane(Scene& scene, Place& place)
        : scene_(scene), place_(place), cursor_(place.cursor()), search_(scene, place.search) {}

    void draw(Terminal& terminal, const Area& area) override {
        fit(area);
        const std::vector<FlameLayout::Box>& boxes = layout_->boxes();
        const size_t shown = area.rows - 1;
        cursor_.line = boxes[chosen_].depth;
        keep_in_sight(cursor_, boxes.back().depth + 1, shown);
        for (size_t box = 0; box < boxes.size(); ++box) {
            const size_t depth = boxes[box].depth;
            if (depth >= cursor_.first_shown && depth < cursor_.first_shown + shown)
                draw_box(terminal, area.top + depth - cursor_.first_shown, box);
        }
        const Branch& branch = *boxes[chosen_].branch;
        const std::string figures =
            fmt::format("Total {}  Self {}  ", scene_.describe(branch.total), scene_.describe(branch.self));
        const size_t after = terminal.put(area.top + shown, 0, figures, {Ink::bold});
        if (const auto chosen = topic())
            terminal.put(area.top + shown, after, fmt::format("{}  {}", chosen->full_name, chosen->image));
    }

    Effect handle(const Key& key, const Area& area) override {
        fit(area);
        const std::vector<FlameLayout::Box>& boxes = layout_->boxes();
        const char32_t motion = key.motion();
        if (motion == Key::enter) return zoom_to(chosen_);
        if (motion == Key::press) {
            const auto box = key.row + 1 < area.top + area.rows
                                 ? layout_->at(cursor_.first_shown + key.row - area.top, key.column)
                                 : std::nullopt;
            return box == chosen_ ? zoom_to(chosen_) : choose(box.value_or(chosen_));
        }
        if ((motion == 'n' || motion == 'N') && !place_.search.empty()) return show_match(motion == 'n', area);
        if (motion == Key::left || motion == Key::right) {
            const size_t step = motion == Key::right ? 1 : SIZE_MAX;
            size_t box = chosen_ + step;
            while (box < boxes.size() && boxes[box].branch == nullptr) box += step;
            return choose(box < boxes.size() && boxes[box].depth == boxes[chosen_].depth ? box : chosen_);
        }
        cursor_.line = boxes[chosen_].depth;
        if (!move_cursor(cursor_, key, boxes.back().depth + 1, area.rows - 1)) return Effect::ignored;
        size_t box = chosen_;
        while (boxes[box].depth > cursor_.line) box = boxes[box].parent;
        for (std::optional<size_t> below; boxes[box].depth < cursor_.line && (below = layout_->widest_below(box));)
            box = *below;
        return choose(box);
    }

    [[nodiscard]] std::optional<Topic> topic() const override { return topic_of(chosen_); }

    [[nodiscard]] std::string whereabouts() const override {
        const auto zoomed = topic_of(layout_ ? layout_->zoomed() : 0);
        const std::string widths = !scene_.is_comparison() ? "" : side() == 0 ? "old widths" : "new widths";
        return !zoomed ? widths : widths + (widths.empty() ? "" : " › ") + "zoom " + zoomed->name;
    }

    [[nodiscard]] std::string hints() const override {
        if (!place_.search.empty()) return search_.summary();
        return scene_.is_comparison() ? "Enter zoom  s other side's widths  f focus  / search"
                                      : "Enter zoom  a annotate  f focus  / search  ░ too narrow";
    }

private:
    [[nodiscard]] size_t side() const { return scene_.is_comparison() && !place_.by_total ? 1 : 0; }

    [[nodiscard]] std::optional<Topic> topic_of(size_t box) const {
        return box != 0 ? std::optional(scene_.topic_of(layout_->boxes()[box].branch->function)) : std::nullopt;
    }

    void fit(const Area& area) {
        if (layout_ && layout_->columns() == area.columns) return;
        layout_.emplace(scene_, place_.zoom, side(), area.columns);
        chosen_ = place_.box ? layout_->follow(*place_.box) : 0;
        if (place_.box) return;
        // The trunk that nearly every stack shares tells nothing, so the graph opens at its end.
        const double nearly_all = 0.9 * static_cast<double>(area.columns);
        for (std::optional<size_t> below;
             (below = layout_->widest_below(chosen_)) && layout_->boxes()[*below].width >= nearly_all;)
            chosen_ = *below;
        cursor_.first_shown = layout_->boxes()[chosen_].depth;
        if (layout_->boxes().size() > 1) choose(chosen_);
    }

    Effect choose(size_t box) {
        place_.box = layout_->path_of(chosen_ = box);
        return Effect::move;
    }

    Effect zoom_to(size_t box) {
        if (box == layout_->zoomed()) return Effect::move;
        choose(box);
        place_.zoom = layout_->path_of(box);
        cursor_.first_shown = layout_->boxes()[box].depth;
        const size_t columns = layout_->columns();
        layout_.reset();
        fit({.columns = columns});
        return Effect::step;
    }

    Effect show_match(bool forwards, const Area& area) {
        const std::vector<u64> path = search_.advance(forwards);
        if (path.empty()) return Effect::move;
        const std::vector<u64> zoom_before = place_.zoom;
        place_.box = path;
        // It zooms no further than it takes to read the match's name.
        constexpr double readable = 8;
        const auto is_readable = [&] {
            return layout_->boxes()[chosen_].depth == path.size() && layout_->boxes()[chosen_].width >= readable;
        };
        chosen_ = layout_->follow(path);
        if (is_readable()) return Effect::move;
        const FlameLayout whole_path(scene_, path, side(), area.columns);
        const auto weight_at = [&](size_t depth) {
            return std::abs(whole_path.boxes()[depth].branch->total.at(side()));
        };
        size_t depth = 0;
        while (depth < whole_path.zoomed() &&
               weight_at(whole_path.zoomed()) * static_cast<double>(area.columns) < readable * weight_at(depth))
            ++depth;
        place_.zoom.assign(path.begin(), path.begin() + static_cast<ptrdiff_t>(depth));
        layout_.reset();
        fit(area);
        return place_.zoom != zoom_before ? Effect::step : Effect::move;
    }

    void draw_box(Terminal& terminal, size_t row, size_t position) const {
        const FlameLayout::Box& box = layout_->boxes()[position];
        const size_t width = box.until() - box.from();
        if (box.branch == nullptr) {
            for (size_t column = box.from(); column < box.until(); ++column) terminal.put(row, column, "░", {Ink::dim});
            return;
        }
        const bool is_match = position != 0 && search_.matches(box.branch->function);
        const Fill own = position == 0 && !scene_.is_comparison() ? Fill::neutral : scene_.fill_of(*box.branch);
        const Look look{Ink::plain, position == chosen_,
                        is_match                       ? Fill::match
                        : position < layout_->zoomed() ? Fill::neutral
                                                       : own};
        const char* sign = terminal.has_colour()                             ? ""
                           : own == Fill::grew || own == Fill::grew_much     ? "+"
                           : own == Fill::shrank || own == Fill::shrank_much ? "-"
                                                                             : "";
        const std::optional<Topic> topic = topic_of(position);
        const std::string name = !topic ? "all"
                                 : topic->name.starts_with("0x") || topic->name == unknown_name
                                     ? topic->name + " in " + topic->image
                                     : topic->name;
        terminal.fill(row, box.from(), "▏", look, width);
        // Without colour, nothing else would show where a box ends.
        for (size_t column = box.from() + 1; !terminal.has_colour() && column < box.until(); ++column)
            terminal.put(row, column, "_", look);
        if (width > 2) terminal.put(row, box.from() + 1, sign + name, look, width - 1);
    }

    Scene& scene_;
    Place& place_;
    /// Its line is a depth.
    Cursor& cursor_;
    TreeSearch search_;
    std::optional<FlameLayout> layout_;
    size_t chosen_ = 0;
};

}  // namespace

std::unique_ptr<Pane> make_flame_pane(Scene& scene, Place& place) { return std::make_unique<FlamePane>(scene, place); }

}  // namespace kprof::tui
