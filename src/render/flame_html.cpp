#include <fmt/format.h>

#include <map>
#include <set>

#include "base/unicode.hpp"
#include "profile/run_times.hpp"
#include "render/escape.hpp"
#include "render/flame.hpp"
#include "render/heading.hpp"
#include "render/page.hpp"
#include "render/page_still.hpp"

namespace kprof::render {
namespace {

using analysis::Selection;

/// What the reader would otherwise take for granted.
std::vector<std::string> cautions_for(const Selection& selection) {
    std::vector<std::string> cautions;
    if (selection.waits == analysis::Waits::own)
        cautions.emplace_back(
            "The stack of a wait ends at the function that waited; kprof export --waits kernel goes on into the "
            "libraries and the kernel.");
    if (!selection.samples.empty() && !selection.has_stacks())
        cautions.emplace_back(
            "The samples have no callers, so totals, Focus, Exclude and Hide see only the function that was running.");
    if (!selection.calls.empty())
        cautions.emplace_back("Counted calls are left out; kprof report --view gprof has them.");
    return cautions;
}

/// What a part of the selection needs for a heading of its own, and the heading of all of it.
Json describe_event(const Selection& selection) {
    const Event& event = selection.event();
    std::vector<std::string> facts = describe_selection(selection);
    for (std::string& fact : facts) fact = printable(fact);
    return {
        {"name", printable(event.name)},
        {"unit", printable(event.unit)},
        {"isElapsed", event.kind == EventKind::elapsed},
        {"facts", facts},
        {"cautions", cautions_for(selection)},
        {"parallelism", describe_parallelism(selection, true)},
        {"isTimed", event.kind == EventKind::timed},
        {"scope", describe_scope(selection)},
        {"options", printable(selection.stack_options)},
        {"hidesFrames", selection.hides_frames},
        {"losses", describe_losses(selection)},
        {"whole", event.has_negative_weights ? Json() : Json{json_number(event.weight), json_number(event.samples)}}};
}

class ProfileSection {
public:
    ProfileSection(const std::vector<Selection>& events, const PageSources* sources)
        : events_(events), profile_(events.front().profile()), sources_(sources) {
        add_functions();
        add_threads();
        if (profile_.has_times && !profile_.summed) axis_ = analysis::TimeAxis::of(profile_, events.front().window, 0);
    }

    PageSection make(std::string heading) {
        std::string still;
        Json events = Json::array();
        for (const Selection& selection : events_) {
            const PageSamples samples = samples_of(selection);
            if (events.empty())
                still = still_markup({functions_, stacks_, samples, selection.event().unit, false, programs()});
            events.push_back(describe_event(selection));
            events.back().update(samples.to_json(archive_));
        }
        Json data{{"isDiff", false},
                  {"functions", to_json(functions_)},
                  {"cut", function_of_frame_[cut_frame]},
                  {"codeKinds", analysis::code_kinds},
                  {"stacks", stacks_.to_json(archive_)},
                  {"events", std::move(events)}};
        for (size_t cause = 0; cause < wait_texts.size(); ++cause)
            data["waits"].push_back({wait_texts[cause].key, phrase_among_waits(static_cast<WaitCause>(cause))});
        data["contexts"] = contexts_json();
        data["threads"] = Json::array();
        for (const Thread& thread : threads_)
            data["threads"].push_back({thread.pid, thread.tid, printable(thread.comm), program_of(thread)});
        if (axis_) {
            data["axis"] = {{"from", axis_->from}, {"until", axis_->until}, {"pauses", Json::array()}};
            for (const Window& pause : pauses_of(profile_)) data["axis"]["pauses"].push_back({pause.from, pause.until});
        }
        if (sources_ != nullptr) {
            data["source"] = sources_->to_json(function_of_frame_);
            data["source"]["stacks"] = line_stacks_.to_json(archive_);
        }
        return {std::move(heading), std::move(still), archive_.pack(data)};
    }

private:
    static constexpr u32 absent = ~u32{0};

    void add_functions() {
        const analysis::FunctionNames& names = events_.front().names;
        std::vector<u32> numbers(profile_.functions.size(), absent);
        const std::vector<bool> wanted = frames_in(events_);
        function_of_frame_.resize(wanted.size());
        for (FrameId frame = 0; frame < wanted.size(); ++frame) {
            if (!wanted[frame]) continue;
            const FunctionId id = names.identity_of_frame(frame);
            if (numbers[id] == absent) {
                const Image& image = names.image(id);
                numbers[id] = static_cast<u32>(functions_.size());
                functions_.push_back({names.label(id), names.full(id), image.name,
                                      frame_kind(image.name, image.space, image.kind == ImageKind::python),
                                      analysis::kind_of_code(image)});
            }
            function_of_frame_[frame] = numbers[id];
        }
    }

    void add_threads() {
        // By value: a thread that was sampled before it had a name is in the table twice.
        std::map<Thread, u32> known;
        thread_numbers_.assign(profile_.threads.size(), absent);
        for (const Selection& selection : events_) {
            for (const Sample* sample : selection.samples) {
                if (thread_numbers_[sample->thread] != absent) continue;
                const auto [entry, is_new] = known.try_emplace(profile_.threads[sample->thread], threads_.size());
                if (is_new) threads_.push_back(entry->first);
                thread_numbers_[sample->thread] = entry->second;
            }
        }
    }

    /// Empty if there is only one.
    [[nodiscard]] std::vector<std::string> programs() const {
        std::vector<std::string> names;
        names.reserve(threads_.size());
        for (const Thread& thread : threads_) names.push_back(program_of(thread));
        if (std::set(names.begin(), names.end()).size() < 2) names.clear();
        return names;
    }

    /// Very many samples get coarser times, so that the page grows with the stacks rather than with the recording.
    [[nodiscard]] u64 step_for(const Selection& selection) const {
        constexpr size_t most_exact = 2'000'000;
        if (!axis_) return 0;
        const bool is_exact = selection.samples.size() <= most_exact || selection.event().has_waits();
        return is_exact ? 1 : std::max<u64>(axis_->interval / 10, 1);
    }

    PageSamples samples_of(const Selection& selection) {
        const std::vector<u32> stacks = stacks_.add(selection, function_of_frame_);
        const std::vector<u32> line_stacks =
            sources_ != nullptr ? line_stacks_.add(selection, sources_->sites()) : std::vector<u32>(stacks.size());
        std::vector<PageSamples::Entry> entries;
        entries.reserve(stacks.size());
        for (size_t i = 0; i < stacks.size(); ++i) {
            const Sample& sample = *selection.samples[i];
            entries.push_back({{thread_numbers_[sample.thread], stacks[i], line_stacks[i], sample.wait, sample.context},
                               sample.time,
                               {sample.weight, sample.count}});
        }
        return {std::move(entries), step_for(selection), selection.event().has_waits()};
    }

    const std::vector<Selection>& events_;
    const Profile& profile_;
    const PageSources* sources_;
    std::optional<analysis::TimeAxis> axis_;
    std::vector<PageFunction> functions_;
    std::vector<u32> function_of_frame_;
    std::vector<Thread> threads_;
    /// By ThreadId.
    std::vector<u32> thread_numbers_;
    PageStacks stacks_;
    PageStacks line_stacks_;
    PageArchive archive_;
};

}  // namespace

std::string flame_html(const std::vector<Selection>& events, const PageSources* sources,
                       const std::vector<std::string>& warnings) {
    const std::string title = picture_title(events.front().profile());
    const std::string heading =
        markup_list("facts", describe_selection(events.front())) + markup_list("warnings", warnings);
    return fill_page(title, fmt::format("<h1>{}</h1>\n", escape_markup(title)),
                     ProfileSection(events, sources).make(heading).markup());
}

}  // namespace kprof::render
