#include "analysis/timeline.hpp"

#include <map>

#include "base/hash_map.hpp"

namespace kprof::analysis {
namespace {

using Track = Timeline::Track;

void absorb(Track& into, const Track& track) {
    into.threads.insert(into.threads.end(), track.threads.begin(), track.threads.end());
    into.amount += track.amount;
}

/// Returns the others.
std::vector<Track> take_heaviest(std::vector<Track> candidates, size_t most, double least, std::vector<Track>& taken) {
    std::stable_sort(candidates.begin(), candidates.end(),
                     [](const Track& a, const Track& b) { return a.amount.size() > b.amount.size(); });
    auto end = candidates.begin();
    for (; end != candidates.end() && most > 0 && end->amount.size() >= least; --most)
        taken.push_back(std::move(*end++));
    candidates.erase(candidates.begin(), end);
    return candidates;
}

/// The many short processes of a build, or the threads of a pool, go together by their name.
std::vector<Track> choose_tracks(const Selection& selection) {
    constexpr size_t most_threads = 12;
    constexpr size_t most_names = 6;
    const double least = selection.size() / 50;
    const Profile& profile = selection.profile();
    std::map<ThreadId, Amount> amounts;
    for (const Sample* sample : selection.samples) amounts[sample->thread].add(*sample);
    std::vector<Track> singles;
    singles.reserve(amounts.size());
    for (const auto& [thread, amount] : amounts) singles.push_back({profile.threads[thread].comm, {thread}, amount});

    std::vector<Track> tracks;
    std::map<std::string, Track> by_name;
    for (const Track& track : take_heaviest(std::move(singles), most_threads, least, tracks))
        absorb(by_name.try_emplace(track.comm, Track{track.comm}).first->second, track);
    std::vector<Track> groups;
    groups.reserve(by_name.size());
    for (auto& [name, group] : by_name) groups.push_back(std::move(group));
    const std::vector<Track> lesser = take_heaviest(std::move(groups), most_names, least, tracks);
    if (lesser.empty()) return tracks;
    Track& rest = tracks.emplace_back(Track{lesser.size() == 1 ? lesser.front().comm : ""});
    for (const Track& track : lesser) absorb(rest, track);
    return tracks;
}

}  // namespace

Timeline::Timeline(const Selection& selection)
    : tracks(choose_tracks(selection)), track_of_thread(selection.profile().threads.size()) {
    constexpr size_t most_leaders = 3;
    const TimeAxis axis = selection.axis.value_or(TimeAxis());
    intervals.resize(axis.count());
    for (u32 position = 0; position < tracks.size(); ++position) {
        tracks[position].weights.resize(intervals.size());
        for (const ThreadId thread : tracks[position].threads) track_of_thread[thread] = position;
    }
    WordMap<u32> positions;
    for (const Sample* sample : selection.samples) {
        const auto position = static_cast<u32>(axis.position(sample->time));
        Interval& interval = intervals[position];
        interval.amount.add(*sample);
        tracks[track_of_thread[sample->thread]].weights[position] += sample->weight;
        const FunctionId function = selection.names.identity_of_frame(selection.profile().leaf(sample->stack));
        const auto [entry, is_new] =
            positions.try_emplace(pack(position, function), static_cast<u32>(interval.leaders.size()));
        if (is_new) interval.leaders.push_back({function});
        interval.leaders[entry->second].amount.add(*sample);
    }
    for (Interval& interval : intervals) {
        std::sort(interval.leaders.begin(), interval.leaders.end(), [](const Leader& a, const Leader& b) {
            return std::pair(b.amount.size(), a.function) < std::pair(a.amount.size(), b.function);
        });
        interval.leaders.resize(std::min(interval.leaders.size(), most_leaders));
    }
}

}  // namespace kprof::analysis
