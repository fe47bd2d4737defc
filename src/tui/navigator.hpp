#pragma once

#include "tui/panes.hpp"

namespace kprof::tui {

/// The place that the user is at, the way back from it, and the scene and the pane that show it.
class Navigator {
public:
    /// `waits` overrides what suits each view. Throws if the start can't be shown.
    Navigator(Source& source, Place start, std::optional<analysis::Waits> waits);

    [[nodiscard]] Place& place() { return place_; }
    [[nodiscard]] Scene& scene() { return *scene_; }
    [[nodiscard]] Pane& pane() { return *pane_; }
    /// The place's, with what the view adds.
    [[nodiscard]] analysis::Query query() const;
    /// Those of the scene and of the pane.
    [[nodiscard]] std::vector<std::string> warnings() const;

    /// Remembers a place to go back to.
    void remember(Place earlier) { history_.push_back(std::move(earlier)); }
    /// Goes there, as a part of the latest step. Throws, and stays, if it can't be shown.
    void amend(Place next);
    /// The same as a step of its own.
    void go(Place next);
    void go_to_start() { go(start_); }
    /// Returns false at the start.
    bool go_back();
    /// `change` may replace the source's profile.
    void refresh(const std::function<void()>& change);

private:
    void show(bool is_after_step);
    /// A pane that can't be made gives way to the reason.
    void show_anyway(bool is_after_step);

    Source& source_;
    std::optional<analysis::Waits> waits_;
    Place start_;
    Place place_;
    std::vector<Place> history_;
    /// The scene's query, as it would be typed.
    std::vector<std::string> words_;
    std::unique_ptr<Scene> scene_;
    std::unique_ptr<Pane> pane_;
    Diagnostics of_pane_;
};

}  // namespace kprof::tui
