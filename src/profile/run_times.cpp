#include "profile/run_times.hpp"

#include <algorithm>

#include "base/clock.hpp"

namespace kprof {
namespace {

struct Stretch {
    u64 from = ~u64{0};
    u64 until = 0;
};

std::vector<Stretch> stretches_of_runs(const Profile& profile) {
    std::vector<Stretch> stretches(profile.runs.size());
    const auto extend = [&stretches](RunId run, u64 from, u64 until) {
        stretches[run] = {std::min(stretches[run].from, from), std::max(stretches[run].until, until)};
    };
    for (const Sample& sample : profile.samples)
        extend(sample.run, sample.time, sample.end(profile.events[sample.event]));
    for (const ProcessLife& process : profile.processes) extend(process.run, process.start, process.end);
    for (RunId id = 0; id < stretches.size(); ++id) {
        const Run& run = profile.runs[id];
        if (run.epoch == 0 || run.unix_start < run.epoch) continue;
        const u64 start = (run.unix_start - run.epoch) / microsecond;
        extend(id, start, start + run.duration / microsecond);
    }
    return stretches;
}

}  // namespace

bool has_one_axis(const Profile& profile) {
    const auto is_like_first = [&profile](const Run& run) {
        return run.epoch != 0 && run.epoch == profile.runs.front().epoch;
    };
    return profile.runs.size() < 2 || std::all_of(profile.runs.begin(), profile.runs.end(), is_like_first);
}

void share_axis(Profile& profile) {
    if (profile.summed || !profile.has_times || has_one_axis(profile)) return;
    u64 origin = ~u64{0};
    for (const Run& run : profile.runs) origin = run.epoch != 0 ? std::min(origin, run.epoch) : origin;
    const std::vector<Stretch> stretches = stretches_of_runs(profile);
    std::vector<u64> shifts(stretches.size());
    u64 end = 0;
    for (const bool is_dated : {true, false}) {
        for (RunId id = 0; id < shifts.size(); ++id) {
            Run& run = profile.runs[id];
            if ((run.epoch != 0) != is_dated) continue;
            shifts[id] = is_dated ? (std::exchange(run.epoch, origin) - origin) / microsecond
                                  : end - std::min(end, stretches[id].from);
            end = std::max(end, stretches[id].until + shifts[id]);
            if (!is_dated && shifts[id] != 0)
                profile.warnings.add(
                    "some of the traces don't say when they were recorded, so on the time axis each of them follows "
                    "the others, in the order given");
        }
    }
    for (Sample& sample : profile.samples) sample.time += shifts[sample.run];
    for (ProcessLife& process : profile.processes) {
        process.start += shifts[process.run];
        process.end += shifts[process.run];
    }
}

u64 end_of_axis(const Profile& profile) {
    u64 end = 0;
    for (const Stretch& stretch : stretches_of_runs(profile)) end = std::max(end, stretch.until);
    return end;
}

std::vector<Window> pauses_of(const Profile& profile) {
    if (profile.runs.size() < 2) return profile.pauses;
    std::vector<Stretch> stretches = stretches_of_runs(profile);
    std::sort(stretches.begin(), stretches.end(), [](const Stretch& a, const Stretch& b) { return a.from < b.from; });
    std::vector<Window> pauses;
    u64 end = stretches.front().until;
    for (const Stretch& stretch : stretches) {
        if (end < stretch.from && stretch.from < stretch.until) pauses.push_back({end, stretch.from});
        end = std::max(end, stretch.until);
    }
    return pauses;
}

std::vector<u64> time_by_threads(const Profile& profile) {
    std::vector<u64> sums;
    for (const Run& run : profile.runs) {
        sums.resize(std::max(sums.size(), run.time_by_threads.size()));
        for (size_t threads = 0; threads < run.time_by_threads.size(); ++threads)
            sums[threads] += run.time_by_threads[threads];
    }
    return sums;
}

double mean_threads(const std::vector<u64>& time_by_threads) {
    double elapsed = 0;
    double running = 0;
    for (size_t threads = 0; threads < time_by_threads.size(); ++threads) {
        elapsed += static_cast<double>(time_by_threads[threads]);
        running += static_cast<double>(time_by_threads[threads]) * static_cast<double>(threads);
    }
    return running / std::max(elapsed, 1.0);
}

}  // namespace kprof
