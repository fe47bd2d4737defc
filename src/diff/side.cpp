#include "diff/side.hpp"

#include <algorithm>

namespace kprof::diff {
namespace {

/// Empty if a run is of no series.
std::vector<std::pair<u64, u64>> places_of(const Side& side) {
    std::vector<std::pair<u64, u64>> places;
    for (const Run* run : side.runs) {
        if (run->series == 0) return {};
        places.emplace_back(run->series, run->round);
    }
    return places;
}

}  // namespace

Side::Side(const analysis::Selection& whole, const std::function<bool(const Run&)>& is_wanted) : selection(whole) {
    std::vector<bool> wanted;
    for (const Run& run : whole.profile().runs) {
        positions.push_back(static_cast<u32>(runs.size()));
        wanted.push_back(is_wanted(run));
        if (wanted.back()) runs.push_back(&run);
    }
    if (runs.size() == wanted.size()) return;
    std::erase_if(selection.samples, [&wanted](const Sample* sample) { return !wanted[sample->run]; });
    selection.total = {};
    for (const Sample* sample : selection.samples) selection.total.add(*sample);
}

Sides<Side> sides_of(const Sides<const analysis::Selection*>& selections, Run::Manner manner) {
    const auto side_of = [manner](const analysis::Selection& whole) {
        return Side(whole, [&](const Run& run) { return run.manner == manner && run.recorded(whole.event()); });
    };
    return {side_of(*selections[0]), side_of(*selections[1])};
}

bool are_interleaved(const Sides<Side>& sides) {
    Sides<std::vector<std::pair<u64, u64>>> places{places_of(sides[0]), places_of(sides[1])};
    for (auto& side : places) std::sort(side.begin(), side.end());
    return !places[0].empty() && places[0] == places[1];
}

bool are_paired(const Sides<Side>& sides) {
    const auto places = places_of(sides[0]);
    return !places.empty() && places == places_of(sides[1]);
}

}  // namespace kprof::diff
