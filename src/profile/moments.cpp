#include "profile/moments.hpp"

#include "profile/run_times.hpp"
#include "profile/tally.hpp"

namespace kprof {

Moments::Moments(Profile& profile, bool by_cpu) : end_(end_of_axis(profile)) {
    samples_.swap(profile.samples);
    sums_.reserve(samples_.size());
    Tally tally(profile, {.cpus = by_cpu});
    for (const Sample& sample : samples_) sums_.push_back(tally.keep(sample));
}

std::vector<Sample> Moments::sums_in(const Profile& profile, const Window& window) const {
    std::vector<std::pair<double, double>> amounts(profile.samples.size());
    for (size_t i = 0; i < samples_.size(); ++i) {
        const Sample& sample = samples_[i];
        const Event& event = profile.events[sample.event];
        if (sample.time >= window.until || (sample.time < window.from && !event.has_duration())) continue;
        const std::optional<Sample> part = event.has_duration() ? window.clip(sample, event) : sample;
        if (!part) continue;
        amounts[sums_[i]].first += part->count;
        amounts[sums_[i]].second += part->weight;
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
