#include "trial/pair.hpp"

#include <future>

#include "diff/soundness.hpp"
#include "profile/python_stacks.hpp"

namespace kprof::trial {

Pair::Pair(const std::function<Profile(size_t side)>& read, Sides<std::string> names, Settings settings)
    : names_(std::move(names)), settings_(std::move(settings)) {
    auto new_profile = std::async(std::launch::async, read, 1);
    Sides<Profile> profiles{read(0), new_profile.get()};
    settle_frames(profiles);
    const auto load = [&](size_t side) {
        loaded_[side] =
            std::make_unique<inputs::LoadedProfile>(std::move(profiles[side]), settings_.files, settings_.query.code);
        return analysis::select(loaded_[side]->names(), settings_.query);
    };
    auto new_side = std::async(std::launch::async, load, 1);
    costs_.push_back(load(0));
    costs_.push_back(new_side.get());
    select_waits();
}

void Pair::select(const std::string& event, const analysis::Filter& filter) {
    analysis::Query query = settings_.query;
    query.event = event;
    query.filter = filter;
    std::vector<analysis::Selection> costs;
    for (const auto& side : loaded_) costs.push_back(analysis::select(side->names(), query));
    settings_.judging.event_is_named |= event != settings_.query.event;
    settings_.query = query;
    costs_ = std::move(costs);
    waits_.clear();
    select_waits();
}

void Pair::settle_frames(const Sides<Profile>& profiles) {
    using analysis::Frames;
    Frames& frames = settings_.query.code.frames;
    if (frames != Frames::unspecified) return;
    const bool are_alike = profiles[0].has_python() == profiles[1].has_python();
    const bool has_choice = !lacks_hosts(profiles[0]) && !lacks_hosts(profiles[1]);
    frames = !has_choice ? Frames::all : are_alike ? Frames::without_interpreter : Frames::native;
    if (!are_alike)
        own_warnings_.add(fmt::format("only the {} side has Python frames, so {}",
                                      profiles[0].has_python() ? "old" : "new",
                                      has_choice ? "the native ones are compared" : "its functions have no match"));
}

void Pair::select_waits() {
    analysis::Query query = settings_.query;
    // These judge the innermost frame, which for every wait is the scheduler's.
    query.filter.images.clear();
    query.filter.symbols.clear();
    query.waits = analysis::Waits::as_recorded;
    for (size_t side = 0; side < 2; ++side) {
        const std::vector<Event>& events = loaded_[side]->profile().events;
        const auto waiting = std::find_if(events.begin(), events.end(),
                                          [](const Event& event) { return event.kind == EventKind::waiting; });
        if (waiting == events.end() && settings_.judging.waits_are_cost)
            fail("{} has no event 'off-cpu'; record it with --off-cpu", names_[side]);
        if (waiting == events.end()) return waits_.clear();
        query.event = waiting->name;
        waits_.push_back(analysis::select(loaded_[side]->names(), query));
    }
}

Diagnostics Pair::warnings() const {
    Sides<Diagnostics> own;
    for (size_t side = 0; side < 2; ++side) {
        own[side] = loaded_[side]->warnings();
        own[side].add(costs_[side].warnings);
    }
    Diagnostics all = own_warnings_;
    for (size_t side = 0; side < 2; ++side) {
        const std::vector<Diagnostic>& others = own[1 - side].all();
        for (const Diagnostic& each : own[side].all()) {
            const bool is_shared = std::find(others.begin(), others.end(), each) != others.end();
            all.add((is_shared ? "old and new: " : side == 0 ? "old: " : "new: ") + each.cause, each.remedy);
        }
    }
    return all;
}

diff::Comparison Pair::compare(std::optional<unsigned> look) const {
    diff::require_alike({&costs_[0].event(), &costs_[1].event()}, names_);
    diff::ComparisonOptions options = settings_.judging;
    options.look = look;
    options.filtered = std::any_of(costs_.begin(), costs_.end(), [](const analysis::Selection& selection) {
        return selection.total.samples != selection.event().samples;
    });
    std::optional<Sides<const analysis::Selection*>> waits;
    if (!waits_.empty()) waits = {&waits_[0], &waits_[1]};
    return diff::compare(selections(), waits, options);
}

}  // namespace kprof::trial
