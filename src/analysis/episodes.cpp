#include "analysis/episodes.hpp"

#include "base/hash_map.hpp"
#include "profile/run_times.hpp"

namespace kprof::analysis {
namespace {

using Kind = Episode::Kind;
using Weights = std::vector<double>;

constexpr size_t fewest_steps = 3;

/// About 3,000 steps, but each with enough samples that chance alone leaves none empty.
TimeAxis fine_axis(const Selection& selection) {
    constexpr double samples_a_step = 10;
    constexpr u64 shortest = 10'000;
    TimeAxis fine = selection.axis.value_or(TimeAxis());
    const u64 span = fine.until - fine.from;
    const double steps =
        selection.event().has_waits() ? 3000 : std::clamp(selection.total.samples / samples_a_step, 1.0, 3000.0);
    fine.interval = std::max<u64>((span / static_cast<u64>(steps) + shortest / 2) / shortest, 1) * shortest;
    return fine;
}

/// Calls `visit` with the bounds of each long enough series of steps that are alike, and of which `label` says
/// anything.
template <typename Label, typename Visit>
void for_each_series(size_t first, size_t last, const Label& label, const Visit& visit) {
    for (size_t end = first; first < last; first = end) {
        while (end < last && label(end) == label(first)) ++end;
        if (label(first) && end - first >= fewest_steps) visit(first, end);
    }
}

class Finder {
public:
    Finder(const Selection& selection, const Timeline& timeline)
        : selection_(selection),
          timeline_(timeline),
          axis_(fine_axis(selection)),
          whole_(axis_.count()),
          tracks_(timeline.tracks.size(), whole_),
          functions_(selection.profile().functions.size()),
          is_paused_(axis_.count()) {
        for (const Window& pause : pauses_of(selection.profile())) {
            if (pause.until <= axis_.from || pause.from >= axis_.until) continue;
            for (size_t step = axis_.position(pause.from); step <= axis_.position(pause.until); ++step)
                is_paused_[step] = true;
        }
        for (const Sample* sample : selection.samples) {
            const FunctionId function = selection.names.identity_of_frame(selection.profile().leaf(sample->stack));
            functions_[function] += sample->weight;
            axis_.split(*sample, selection.event(), [&](const Sample& part) {
                const size_t step = axis_.position(part.time);
                whole_[step] += part.weight;
                tracks_[timeline.track_of_thread[part.thread]][step] += part.weight;
                cells_[pack(static_cast<u32>(step), function)] += part.weight;
            });
        }
    }

    std::vector<Episode> run() {
        // Elapsed time is the same in every step, and less waiting is no stall.
        const bool can_lull = !selection_.event().has_waits();
        if (can_lull) add_lulls(whole_, selection_.total.samples, {.kind = Kind::lull});
        add_bursts();
        for (size_t track = 0; track < tracks_.size() && can_lull; ++track) {
            const Timeline::Track& known = timeline_.tracks[track];
            if (known.threads.size() == 1)
                add_lulls(tracks_[track], known.amount.samples,
                          {.kind = Kind::lull_of_thread, .thread = known.threads.front()});
        }
        keep_longest();
        return std::move(found_);
    }

private:
    [[nodiscard]] Window window_of(size_t first, size_t end) const { return {axis_.start(first), axis_.start(end)}; }

    void add_lulls(const Weights& weights, double samples, Episode episode) {
        // What comes before a start or after an end is no lull.
        const auto is_used = [](double weight) { return weight > 0; };
        const auto first = std::find_if(weights.begin(), weights.end(), is_used);
        const auto last = std::find_if(weights.rbegin(), weights.rend(), is_used).base();
        constexpr double fewest_samples_a_step = 2;
        Weights sorted;
        for (auto step = first; step < last; ++step) {
            if (!is_paused_[static_cast<size_t>(step - weights.begin())]) sorted.push_back(*step);
        }
        if (sorted.empty() || samples < fewest_samples_a_step * static_cast<double>(sorted.size())) return;
        std::sort(sorted.begin(), sorted.end());
        const double usual = sorted[sorted.size() / 2];
        const auto is_low = [&](size_t step) { return !is_paused_[step] && weights[step] < usual / 3; };
        const size_t known = found_.size();
        for_each_series(static_cast<size_t>(first - weights.begin()), static_cast<size_t>(last - weights.begin()),
                        is_low, [&](size_t from, size_t end) {
                            episode.window = window_of(from, end);
                            episode.share = sum(weights, from, end) / (usual * static_cast<double>(end - from));
                            const auto covers = [&episode](const Episode& other) {
                                return other.kind != Kind::lull_of_thread && overlap(other.window, episode.window);
                            };
                            if (std::none_of(found_.begin(), found_.begin() + static_cast<ptrdiff_t>(known), covers))
                                found_.push_back(episode);
                        });
    }

    void add_bursts() {
        constexpr double much = 0.4;
        constexpr double rare = 5;
        std::vector<std::optional<FunctionId>> leaders(whole_.size());
        Weights led(whole_.size());
        for (const auto& [key, weight] : cells_) {
            const auto [step, function] = std::pair(key >> 32, static_cast<FunctionId>(key));
            if (weight <= std::max(much * whole_[step], led[step]) || selection_.percent(functions_[function]) >= rare)
                continue;
            leaders[step] = function;
            led[step] = weight;
        }
        const auto leader_of = [&leaders](size_t step) { return leaders[step]; };
        for_each_series(0, leaders.size(), leader_of, [&](size_t from, size_t end) {
            found_.push_back({Kind::burst, window_of(from, end), sum(led, from, end) / sum(whole_, from, end),
                              leaders[from].value_or(unknown_function)});
        });
    }

    void keep_longest() {
        constexpr size_t most = 6;
        const auto length = [](const Episode& episode) { return episode.window.until - episode.window.from; };
        // A thread's pauses must not crowd out one of the whole.
        const auto rank = [&](const Episode& episode) {
            return length(episode) * (episode.kind == Kind::lull_of_thread ? 1 : 4);
        };
        std::stable_sort(found_.begin(), found_.end(), [&](const auto& a, const auto& b) { return rank(a) > rank(b); });
        found_.resize(std::min(found_.size(), most));
        std::stable_sort(found_.begin(), found_.end(),
                         [](const auto& a, const auto& b) { return a.window.from < b.window.from; });
    }

    static bool overlap(const Window& a, const Window& b) {
        const u64 from = std::max(a.from, b.from);
        const u64 until = std::min(a.until, b.until);
        return from < until && 2 * (until - from) >= b.until - b.from;
    }

    static double sum(const Weights& weights, size_t from, size_t end) {
        double all = 0;
        for (; from < end; ++from) all += weights[from];
        return all;
    }

    const Selection& selection_;
    const Timeline& timeline_;
    TimeAxis axis_;
    Weights whole_;
    std::vector<Weights> tracks_;
    Weights functions_;
    std::vector<bool> is_paused_;
    /// By step and function.
    WordMap<double> cells_;
    std::vector<Episode> found_;
};

}  // namespace

std::vector<Episode> find_episodes(const Selection& selection, const Timeline& timeline) {
    return Finder(selection, timeline).run();
}

}  // namespace kprof::analysis
