#include "profile/merge.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "profile/importer.hpp"
#include "profile/missed_time.hpp"
#include "profile/run_times.hpp"

namespace kprof {
namespace {

EventId merge_event(Profile& into, const Event& event, size_t candidates) {
    const auto end = into.events.begin() + static_cast<ptrdiff_t>(candidates);
    const auto same = std::find_if(into.events.begin(), end, [&](const Event& known) {
        return known.name == event.name && known.unit == event.unit && known.is_cost() == event.is_cost();
    });
    if (same == end) {
        into.events.emplace_back(event).absent_runs += into.runs.size();
        return static_cast<EventId>(into.events.size() - 1);
    }
    if (same->kernel != event.kernel) into.warnings.add("kernel time was recorded in only some of the merged traces");
    if (same->filter != event.filter)
        into.warnings.add(fmt::format("the merged traces have {} with different filters", event.name));
    if (same->frequency != event.frequency || same->period != event.period) same->frequency = same->period = 0;
    same->kernel |= event.kernel;
    same->user |= event.user;
    same->has_negative_weights |= event.has_negative_weights;
    same->absent_runs += event.absent_runs;
    if ((same->running_share == 0) != (event.running_share == 0))
        into.warnings.add(fmt::format("{} never got a hardware counter in some of the merged traces", event.name));
    if (same->running_share != event.running_share && same->weight + event.weight > 0)
        same->running_share =
            (same->running_share * same->weight + event.running_share * event.weight) / (same->weight + event.weight);
    same->samples += event.samples;
    same->weight += event.weight;
    same->squared_weight += event.squared_weight;
    return static_cast<EventId>(same - into.events.begin());
}

/// Each sample goes to `keep`, with the ids of `into`.
void merge_through(Profile& into, Interner& interner, const Profile& other, const auto& samples, const auto& keep) {
    std::vector<EventId> events;
    const size_t known_events = into.events.size();
    for (const Event& event : other.events) events.push_back(merge_event(into, event, known_events));
    for (EventId id = 0; id < known_events; ++id)
        into.events[id].absent_runs += std::count(events.begin(), events.end(), id) == 0 ? other.runs.size() : 0;
    const auto first_run = static_cast<RunId>(into.runs.size());
    into.runs.insert(into.runs.end(), other.runs.begin(), other.runs.end());

    for (const ProcessLife& process : other.processes) into.processes.emplace_back(process).run += first_run;

    Importer importer(interner, other);
    const std::string suffix = into.origins.empty() ? "" : fmt::format(".{}", into.origins.size() + 1);
    for (Sample sample : samples) {
        sample.event = events[sample.event];
        sample.run += first_run;
        sample.thread = importer.thread(sample.thread);
        sample.stack = importer.stack(sample.stack);
        sample.fields = importer.field_set(sample.fields, suffix);
        keep(sample);
    }
    importer.add_running_code(into.running_code);

    into.origins.insert(into.origins.end(), other.origins.begin(), other.origins.end());
    for (const auto counter : Losses::counters) into.losses.*counter += other.losses.*counter;
    into.warnings.add(other.warnings);
    into.complete &= other.complete;
    into.has_times &= other.has_times;
    into.summed |= other.summed;
    into.window = other.window;
}

}  // namespace

void merge(Profile& into, const Profile& other) {
    Interner interner(into);
    merge_through(into, interner, other, other.samples,
                  [&into](const Sample& sample) { into.samples.push_back(sample); });
}

void merge(Profile& into, const Profile& other, std::span<const Sample* const> samples) {
    Interner interner(into);
    std::vector<std::reference_wrapper<const Sample>> chosen;
    chosen.reserve(samples.size());
    for (const Sample* sample : samples) chosen.emplace_back(*sample);
    merge_through(into, interner, other, chosen, [&into](const Sample& sample) { into.samples.push_back(sample); });
}

void Merger::add(Profile&& other) {
    if (whole_.origins.empty()) {
        whole_ = std::move(other);
        return;
    }
    if (!tally_) begin_summing();
    merge_through(whole_, interner_, other, other.samples, [this](const Sample& sample) { keep(sample); });
}

void Merger::begin_summing() {
    const bool was_summed = whole_.summed;
    tally_.emplace(whole_, detail_);
    whole_.summed = was_summed;
    for (const Sample& sample : std::exchange(whole_.samples, {})) keep(sample);
}

void Merger::keep(Sample sample) {
    const Spreads::Share share{sample.run, sample.weight};
    const bool spreads = runs_ == Runs::spread && !detail_.times && sample.run < whole_.runs.size();
    if (spreads) {
        const Run& run = whole_.runs[sample.run];
        sample.run = first_runs_.try_emplace({run.manner, run.lacks_waits}, sample.run).first->second;
    }
    const size_t known = whole_.samples.size();
    const u32 position = tally_.value().keep(sample);
    if (!spreads) return;
    runs_of_sums_.resize(whole_.samples.size(), share.run);
    Sample& sum = whole_.samples[position];
    if (position >= known) return;
    if (sum.spread == 0) sum.spread = spreads_.begin({runs_of_sums_[position], sum.weight - share.weight});
    spreads_.add(sum.spread, share);
}

Profile Merger::take() {
    for (size_t position = 0; position < runs_of_sums_.size(); ++position)
        whole_.samples[position].run = runs_of_sums_[position];
    if (!runs_of_sums_.empty()) whole_.spreads = std::make_shared<const Spreads>(std::move(spreads_));
    return std::move(whole_);
}

void join_runs(Profile& profile) {
    if (profile.runs.size() < 2) return;
    Run whole{.unix_start = profile.runs.front().unix_start,
              .epoch = has_one_axis(profile) ? profile.runs.front().epoch : 0,
              .account = whole_account(profile),
              .time_by_threads = time_by_threads(profile)};
    for (const Run& part : profile.runs) whole.duration += part.duration;
    if (!profile.summed) profile.pauses = pauses_of(profile);
    profile.runs = {whole};
    for (Event& event : profile.events) event.absent_runs = 0;
    for (ProcessLife& process : profile.processes) process.run = 0;
    for (Sample& sample : profile.samples) sample.run = 0;
}

void absorb(Profile& into, Profile&& other) {
    if (into.origins.empty()) {
        into = std::move(other);
    } else {
        merge(into, other);
    }
}

}  // namespace kprof
