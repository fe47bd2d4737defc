#include "profile/merge.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "profile/fields.hpp"
#include "profile/interner.hpp"
#include "profile/missed_time.hpp"
#include "profile/run_times.hpp"

namespace kprof {
namespace {

constexpr u32 unmapped = ~u32{0};

/// Copies entries from one profile to another when they are first asked for.
class Importer {
public:
    Importer(Profile& into, const Profile& from)
        : interner_(into),
          from_(from),
          images_(from.images.size(), unmapped),
          functions_(from.functions.size(), unmapped),
          frames_(from.frames.size(), unmapped),
          stacks_(from.stacks.size(), unmapped),
          threads_(from.threads.size(), unmapped) {
        stacks_[empty_stack] = empty_stack;
    }

    StackId stack(StackId id) {
        for (StackId outer = id; stacks_[outer] == unmapped; outer = from_.stacks[outer].caller)
            missing_.push_back(outer);
        for (; !missing_.empty(); missing_.pop_back()) {
            const StackNode& node = from_.stacks[missing_.back()];
            stacks_[missing_.back()] = interner_.stack(stacks_[node.caller], frame(node.frame));
        }
        return stacks_[id];
    }

    ThreadId thread(ThreadId id) {
        if (threads_[id] == unmapped) threads_[id] = interner_.thread(from_.threads[id]);
        return threads_[id];
    }

    FieldsId field_set(FieldsId id, std::string_view suffix) {
        return id == 0 ? 0 : interner_.field_set(with_objects_marked(from_.field_sets[id], suffix));
    }

    /// That of the functions that have been copied.
    void add_running_code(std::vector<RunningCode>& into) const {
        for (const RunningCode& code : from_.running_code) {
            const FunctionId function = functions_[code.function];
            if (function == unmapped) continue;
            const auto known = std::find_if(into.begin(), into.end(),
                                            [function](const RunningCode& each) { return each.function == function; });
            if (known == into.end()) {
                into.push_back({function, code.instructions});
            } else if (known->instructions != code.instructions) {
                known->instructions.clear();
            }
        }
    }

private:
    FrameId frame(FrameId id) {
        if (frames_[id] != unmapped) return frames_[id];
        Frame copy = from_.frames[id];
        copy.function = function(copy.function);
        if (copy.host != unknown_frame) copy.host = frame(copy.host);
        if (copy.file != 0) copy.file = interner_.source_file(from_.source_files[copy.file]);
        return frames_[id] = interner_.frame(copy);
    }

    FunctionId function(FunctionId id) {
        if (functions_[id] != unmapped) return functions_[id];
        const Function& original = from_.functions[id];
        if (images_[original.image] == unmapped)
            images_[original.image] = interner_.image(from_.images[original.image]);
        return functions_[id] = interner_.function(images_[original.image], original.name, original.start);
    }

    Interner interner_;
    const Profile& from_;
    std::vector<u32> images_, functions_, frames_, stacks_, threads_;
    std::vector<StackId> missing_;
};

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

}  // namespace

void merge(Profile& into, const Profile& other) {
    std::vector<const Sample*> all;
    all.reserve(other.samples.size());
    for (const Sample& sample : other.samples) all.push_back(&sample);
    merge(into, other, all);
}

void merge(Profile& into, const Profile& other, std::span<const Sample* const> samples) {
    std::vector<EventId> events;
    const size_t known_events = into.events.size();
    for (const Event& event : other.events) events.push_back(merge_event(into, event, known_events));
    for (EventId id = 0; id < known_events; ++id)
        into.events[id].absent_runs += std::count(events.begin(), events.end(), id) == 0 ? other.runs.size() : 0;
    const auto first_run = static_cast<RunId>(into.runs.size());
    into.runs.insert(into.runs.end(), other.runs.begin(), other.runs.end());

    for (const ProcessLife& process : other.processes) into.processes.emplace_back(process).run += first_run;

    Importer importer(into, other);
    const std::string suffix = into.origins.empty() ? "" : fmt::format(".{}", into.origins.size() + 1);
    for (const Sample* original : samples) {
        Sample& sample = into.samples.emplace_back(*original);
        sample.event = events[sample.event];
        sample.run += first_run;
        sample.thread = importer.thread(sample.thread);
        sample.stack = importer.stack(sample.stack);
        sample.fields = importer.field_set(sample.fields, suffix);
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
