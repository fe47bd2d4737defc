#include "profile/moments.hpp"

#include <cmath>

#include "profile/run_times.hpp"
#include "profile/tally.hpp"

namespace kprof {
namespace {

void put_stacks_in_depth_first_order(Profile& profile) {
    const std::vector<StackNode> stacks = profile.stacks;
    // First the number of nodes from each on, and then the next free id among those.
    std::vector<u32> room(stacks.size(), 1);
    for (size_t id = stacks.size() - 1; id > 0; --id) room[stacks[id].caller] += room[id];
    std::vector<StackId> renewed(stacks.size());
    room[empty_stack] = 1;
    for (size_t id = 1; id < stacks.size(); ++id) {
        const auto [caller, frame] = stacks[id];
        renewed[id] = room[caller];
        room[caller] += std::exchange(room[id], renewed[id] + 1);
        profile.stacks[renewed[id]] = {renewed[caller], frame};
    }
    for (Sample& sample : profile.samples) sample.stack = renewed[sample.stack];
}

/// Returns the new position of each.
std::vector<u32> sort_by_stack(std::vector<Sample>& samples) {
    std::vector<std::pair<StackId, u32>> order;
    order.reserve(samples.size());
    for (const Sample& sample : samples) order.emplace_back(sample.stack, order.size());
    std::sort(order.begin(), order.end());
    std::vector<Sample> sorted;
    sorted.reserve(samples.size());
    std::vector<u32> positions(samples.size());
    for (const auto& [stack, position] : order) {
        positions[position] = static_cast<u32>(sorted.size());
        sorted.push_back(samples[position]);
    }
    samples = std::move(sorted);
    return positions;
}

}  // namespace

Moments::Moments(Profile& profile, bool by_cpu) : end_(end_of_axis(profile)) {
    put_stacks_in_depth_first_order(profile);
    samples_.swap(profile.samples);
    briefs_.reserve(samples_.size());
    Tally tally(profile, {.cpus = by_cpu});
    for (const Sample& sample : samples_) {
        const auto weight = static_cast<u32>(std::clamp<double>(sample.weight, 0, UINT32_MAX));
        const bool is_plain = weight == sample.weight && sample.count == 1 && !profile.events[sample.event].has_waits();
        briefs_.push_back({sample.time, tally.keep(sample), is_plain ? weight : 0});
    }
    const std::vector<u32> positions = sort_by_stack(profile.samples);
    for (Brief& brief : briefs_) brief.sum = positions[brief.sum];
}

std::vector<double> Moments::weights_over(const Profile& profile, const std::vector<bool>& marked, const Window& window,
                                          u64 interval) const {
    const u64 first = window.from / interval;
    std::vector<double> weights((window.until - 1) / interval - first + 1);
    // Neighbours mostly share an interval, which saves dividing.
    u64 start = first * interval;
    u64 gathered = 0;
    for (const Brief& brief : briefs_) {
        if (!marked[brief.sum]) continue;
        if (brief.weight != 0) {
            if (brief.time < window.from || brief.time >= window.until) continue;
            if (brief.time - start >= interval) {
                weights[start / interval - first] += static_cast<double>(std::exchange(gathered, 0));
                start = brief.time / interval * interval;
            }
            gathered += brief.weight;
            continue;
        }
        const Sample& sample = samples_[static_cast<size_t>(&brief - briefs_.data())];
        const Event& event = profile.events[sample.event];
        const u64 end = std::min(sample.end(event), window.until);
        for (u64 from = std::max(sample.time, window.from); from < end; from = (from / interval + 1) * interval) {
            const auto part =
                Window{from, std::min((from / interval + 1) * interval, window.until)}.clip(sample, event);
            if (part) weights[from / interval - first] += std::abs(part->weight);
        }
    }
    weights[start / interval - first] += static_cast<double>(gathered);
    return weights;
}

std::vector<Sample> Moments::sums_in(const Profile& profile, const Window& window) const {
    std::vector<std::pair<double, double>> amounts(profile.samples.size());
    for (const Brief& brief : briefs_) {
        auto& [count, weight] = amounts[brief.sum];
        if (brief.weight == 0) {
            const Sample& sample = samples_[static_cast<size_t>(&brief - briefs_.data())];
            const std::optional<Sample> part = window.clip(sample, profile.events[sample.event]);
            count += part ? part->count : 0;
            weight += part ? part->weight : 0;
        } else if (brief.time >= window.from && brief.time < window.until) {
            count += 1;
            weight += brief.weight;
        }
    }
    std::vector<Sample> sums;
    sums.reserve(amounts.size());
    for (size_t i = 0; i < amounts.size(); ++i) {
        if (amounts[i] == std::pair(0.0, 0.0)) continue;
        Sample& sum = sums.emplace_back(profile.samples[i]);
        std::tie(sum.count, sum.weight) = amounts[i];
    }
    return sums;
}

}  // namespace kprof
