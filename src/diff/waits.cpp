#include "diff/waits.hpp"

#include <algorithm>
#include <map>

#include "base/clock.hpp"

namespace kprof::diff {
namespace {

struct WaitSite {
    Series blocked;
    /// By stack, of the new side.
    std::map<StackId, double> stacks;
};
using WaitSites = std::map<std::pair<u32, WaitCause>, WaitSite>;

/// For each stack, its part that ends in the user's own code; failing that, in user space; failing that, all of it.
std::vector<StackId> own_parts(const Profile& profile, size_t side, const Matching& matching) {
    std::vector<StackId> own(profile.stacks.size(), empty_stack);
    std::vector<StackId> user = own;
    for (StackId id = 1; id < own.size(); ++id) {
        const Matching::Function& function = matching.functions[matching.position_of(side, profile, id)];
        own[id] = function.is_own ? id : own[profile.stacks[id].caller];
        user[id] = function.space == Space::user ? id : user[profile.stacks[id].caller];
    }
    for (StackId id = 1; id < own.size(); ++id) {
        if (own[id] == empty_stack) own[id] = user[id] != empty_stack ? user[id] : id;
    }
    return own;
}

WaitSites observe_waits(const Sides<Side>& sides, const Matching& matching) {
    const WaitSite blank{{std::vector<double>(sides[0].runs.size()), std::vector<double>(sides[1].runs.size())}};
    WaitSites sites;
    for (size_t side = 0; side < 2; ++side) {
        const Profile& profile = sides[side].selection.profile();
        const std::vector<StackId> parts = own_parts(profile, side, matching);
        const std::vector<WaitCause> causes = analysis::wait_causes(profile);
        for (const Sample* sample : sides[side].selection.samples) {
            const std::pair key(matching.position_of(side, profile, parts[sample->stack]), causes[sample->stack]);
            WaitSite& site = sites.try_emplace(key, blank).first->second;
            site.blocked[side][sides[side].positions[sample->run]] += sample->weight;
            if (side == 1) site.stacks[parts[sample->stack]] += sample->weight;
        }
    }
    return sites;
}

std::vector<u32> heaviest_path(const WaitSite& site, const Profile& profile, const Matching& matching) {
    StackId stack = std::max_element(site.stacks.begin(), site.stacks.end(), [](const auto& a, const auto& b) {
                        return a.second < b.second;
                    })->first;
    std::vector<u32> path;
    for (; stack != empty_stack; stack = profile.stacks[stack].caller)
        path.push_back(matching.position_of(1, profile, stack));
    path.erase(std::unique(path.begin(), path.end()), path.end());
    return {path.rbegin(), path.rend()};
}

double mean_over_runs(const Side& side, const std::function<u64(const Run&)>& read) {
    double sum = 0;
    for (const Run* run : side.runs) sum += static_cast<double>(read(*run));
    return sum / static_cast<double>(side.runs.size());
}

}  // namespace

GrownWaits find_grown_waits(const Sides<Side>& sides, const Matching& matching, const ComparisonOptions& options,
                            double allowance) {
    const auto cpu_time = [](const Run& run) { return run.cpu_time().value_or(0); };
    const double before = std::max(mean_over_runs(sides[0], &Run::duration), 1.0);
    const double delay = mean_over_runs(sides[1], &Run::duration) - before;
    const bool is_busier = mean_over_runs(sides[1], cpu_time) - mean_over_runs(sides[0], cpu_time) > delay / 2;
    const double least = std::max({delay / 5, before * options.total_threshold.value_or(Limits().total_threshold) / 100,
                                   static_cast<double>(millisecond)});

    const WaitSites sites = observe_waits(sides, matching);
    const auto is_large = [least](const auto& site) { return mean(site.second.blocked[1]) >= least; };
    const auto candidates = static_cast<double>(std::count_if(sites.begin(), sites.end(), is_large));
    GrownWaits grown;
    std::multimap<double, Wait, std::greater<>> by_excess;
    for (const auto& [key, site] : sites) {
        const auto [function, cause] = key;
        const Change change = plain_change(site.blocked);
        // A thread that is idle throughout waits longer in proportion to the run.
        const double excess = change.after - change.before * (1 + std::max(delay, 0.0) / before);
        const double growth = change.after - change.before;
        const bool only_follows =
            cause == WaitCause::child || cause == WaitCause::thread || (is_busier && excess < growth / 2);
        if (growth < least || only_follows || matching.functions[function].matches_any(options.ignore)) continue;
        if (const Matching::Function& place = matching.functions[function];
            !place.is_own && place.symbol.starts_with("runtime.")) {
            grown.has_goroutines = true;
            continue;
        }

        // The test is of ratios, and a wait that is new has none.
        Series padded = site.blocked;
        for (std::vector<double>& side : padded) {
            for (double& time : side) time += least;
        }
        const Figure figure = judge_figure(padded, {.threshold = options.threshold.value_or(Limits().threshold),
                                                    .plain_gap = wide_limits.threshold,
                                                    .least_growth = millisecond,
                                                    .least_deviation = 200 * microsecond,
                                                    .allowance = allowance / candidates,
                                                    .paired = are_paired(sides)});
        by_excess.emplace(excess, Wait{function, heaviest_path(site, sides[1].selection.profile(), matching), cause,
                                       change, figure.verdict});
    }
    for (auto& [excess, wait] : by_excess) {
        if (excess >= by_excess.begin()->first / 5 || by_excess.begin()->first < least)
            grown.waits.push_back(std::move(wait));
    }
    return grown;
}

}  // namespace kprof::diff
