#include "tui/navigator.hpp"

#include "tui/command.hpp"

namespace kprof::tui {

Navigator::Navigator(Source& source, Place start, std::optional<analysis::Waits> waits)
    : source_(source), waits_(waits), start_(std::move(start)), place_(start_) {
    show(true);
}

analysis::Query Navigator::query() const {
    analysis::Query query = place_.query;
    const Profile& profile = source_.loaded().profile();
    // Inclusive cost is also for what the program called in order to wait.
    const bool is_inclusive =
        place_.view == View::tree || place_.view == View::flame || (place_.by_total && place_.view != View::code);
    query.waits = !profile.events[analysis::choose_event(profile, query.event)].has_waits()
                      ? analysis::Waits::as_recorded
                      : waits_.value_or(is_inclusive ? analysis::Waits::as_recorded : analysis::Waits::own);
    return query;
}

std::vector<std::string> Navigator::warnings() const {
    std::vector<std::string> all = scene_->warnings;
    const std::vector<std::string> own = of_pane_.sentences();
    // Losses stay first, and what is about this very screen comes next.
    all.insert(all.begin() + (all.empty() ? 0 : 1), own.begin(), own.end());
    return all;
}

void Navigator::show(bool is_after_step) {
    pane_.reset();
    of_pane_ = {};
    const analysis::Query wanted = query();
    if (std::vector<std::string> words = spell_query(wanted); !scene_ || words != words_) {
        scene_.reset();
        scene_ = source_.scene(wanted);
        words_ = std::move(words);
    }
    pane_ = place_.view == View::code    ? make_code_pane(*scene_, place_, source_, of_pane_)
            : place_.view == View::flame ? make_flame_pane(*scene_, place_)
                                         : make_table_pane(*scene_, place_, is_after_step);
}

void Navigator::show_anyway(bool is_after_step) {
    try {
        show(is_after_step);
    } catch (const Error& error) {
        if (!scene_) throw;
        pane_ = make_text_pane({{""}, {error.what()}});
    }
}

void Navigator::amend(Place next) {
    Place before = std::exchange(place_, std::move(next));
    try {
        show(true);
    } catch (const Error&) {
        place_ = std::move(before);
        show_anyway(true);
        throw;
    }
}

void Navigator::go(Place next) {
    Place before = place_;
    amend(std::move(next));
    remember(std::move(before));
}

bool Navigator::go_back() {
    if (history_.empty()) return false;
    place_ = std::move(history_.back());
    history_.pop_back();
    show_anyway(true);
    return true;
}

void Navigator::refresh(const std::function<void()>& change) {
    pane_.reset();
    scene_.reset();
    change();
    show_anyway(false);
}

}  // namespace kprof::tui
