#include <algorithm>
#include <deque>
#include <span>

#include "analysis/call_times.hpp"
#include "analysis/hidden_frames.hpp"
#include "analysis/selection.hpp"
#include "analysis/wait_causes.hpp"
#include "analysis/waiters.hpp"
#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "profile/fields.hpp"
#include "profile/python_stacks.hpp"

namespace kprof::analysis {

struct Selection::Storage {
    std::shared_ptr<const HiddenFrames> hidden;
    std::deque<Sample> samples;
};

namespace {

template <typename Entry>
bool is_listed(const std::vector<Entry>& list, Entry entry) {
    return list.empty() || std::binary_search(list.begin(), list.end(), entry);
}

/// A list of patterns, decided once for each stack and thread.
struct StackTest {
    std::vector<u8> stacks;
    std::vector<bool> threads;
    /// Whether frames that a cut has lost could have matched.
    bool needs_frames = false;

    [[nodiscard]] bool holds(const Sample& sample) const { return threads[sample.thread] || stacks[sample.stack] != 0; }
};

std::string describe_stack_options(const Filter& filter, Frames frames) {
    std::vector<std::string> options;
    options.reserve(filter.focus.size() + 2);
    for (const Patterns& patterns : filter.focus) options.push_back("--focus " + spell(patterns));
    if (!filter.exclude.empty()) options.push_back("--exclude " + spell(filter.exclude));
    if (!filter.hide.empty()) options.push_back("--hide " + spell(filter.hide));
    if (frames == Frames::python) options.emplace_back("--frames python");
    if (frames == Frames::native) options.emplace_back("--frames native");
    return join(options, " ");
}

/// Works a query out once, for any number of events.
class Selector {
public:
    Selector(const FunctionNames& names, const Query& query)
        : original_(names),
          profile_(names.profile()),
          query_(query),
          filter_(query.filter),
          frames_(query.code.frames),
          cut_(names.cut_stacks()) {
        if (query.window && *query.window != profile_.window) window_ = query.window;
        if (window_ && (profile_.summed || !profile_.has_times))
            fail("the samples have no times, so a stretch of time can't be selected");
        if (query.interval) axis_ = TimeAxis::of(profile_, query.window.value_or(Window()), *query.interval);
        require_weight();
        choose_threads();
        for (const Patterns& patterns : filter_.focus) focus_.push_back(test_for(patterns));
        if (!filter_.exclude.empty()) exclude_ = test_for(filter_.exclude);
        if (!filter_.hide.empty() || hides_for_python())
            hidden_ = std::make_shared<HiddenFrames>(original_, match(original_, filter_.hide, warnings_), frames_);
        if (!filter_.images.empty()) images_ = match(names_left(), filter_.images, warnings_).functions;
        if (!filter_.symbols.empty()) {
            const Matches symbols = match(names_left(), filter_.symbols, warnings_, Clones::if_nothing_else);
            symbols_ = symbols.functions;
            beneath_symbols_ = symbols.stacks(names_left().profile());
        }
        warn_of_what_samples_lack();
    }

    Selection select(EventId event) { return select(event, profile_.samples, nullptr); }

    Selection select(EventId event, std::span<const Sample> samples, std::vector<bool>* taken) {
        storage_ = std::make_shared<Selection::Storage>(Selection::Storage{hidden_});
        if (taken != nullptr) taken->assign(samples.size(), false);
        Selection selection{.names = names_left(),
                            .event_id = event,
                            .stack_options = describe_stack_options(filter_, frames_),
                            .sample_options = join(spell_sample_options(filter_), " "),
                            .hides_frames = hidden_ != nullptr,
                            .waits = profile_.events[event].has_waits() ? query_.waits : Waits::as_recorded,
                            .axis = axis_,
                            .window = query_.window.value_or(Window()),
                            .is_filtered = !filter_.lets_all_through(),
                            .warnings = warnings_,
                            .storage = storage_};
        if (profile_.events[event].has_waits() && !sample_waits_) {
            sample_waits_.emplace(profile_);
            waiters_.emplace(names_left(), query_.waits, interpreter_functions(profile_));
        }
        double undecided = 0;
        bool has_stacks = false;
        std::vector<Sample> parts;
        selection.samples.reserve(samples.size());
        const bool takes_whole_stacks = !window_ && focus_.empty() && !exclude_ && !hidden_;
        const auto take = [&](const Sample& part, const Sample& whole) {
            if (offer(selection, part, whole) && taken != nullptr)
                (*taken)[static_cast<size_t>(&whole - samples.data())] = true;
        };
        for (const Sample& whole : samples) {
            const bool is_cost = whole.event == event;
            if (!is_cost && list_for(selection, whole) == nullptr) continue;
            if (!is_listed(filter_.contexts, whole.context)) continue;
            if (!threads_[whole.thread] || !is_listed(filter_.cpus, whole.cpu)) continue;
            if (takes_whole_stacks) {
                take(whole, whole);
                continue;
            }
            const std::optional<Sample> inside = window_ ? window_->clip(whole, profile_.events[whole.event]) : whole;
            if (!inside) continue;
            if (is_cost && judges_frames_) {
                undecided += cut_[whole.stack] && depends_on_lost_frames(whole) ? inside->count : 0;
                has_stacks = has_stacks || profile_.stacks[whole.stack].caller != empty_stack;
            }
            if (!stack_passes(whole)) continue;
            if (hidden_) hidden_->hide(*inside, parts);
            for (const Sample& part : hidden_ ? std::span<const Sample>(parts) : std::span(&*inside, 1))
                take(part, whole);
        }
        if (selection.event().kind == EventKind::timed)
            selection.timed.insert(selection.timed.end(), selection.samples.begin(), selection.samples.end());
        if (!filter_.contexts.empty()) warn_of_contexts(selection, samples);
        selection.is_much_beneath_python = is_much_beneath_python(selection);
        if (judges_frames_) warn_of_unseen_frames(selection, undecided, has_stacks);
        if (const size_t absent = selection.event().absent_runs; absent != 0)
            selection.warnings.add(fmt::format("{} was not recorded in {} of the {} runs, so it has nothing of them",
                                               selection.event().name, absent, profile_.runs.size()));
        if (selection.event().kind == EventKind::timed && has_nested_calls(selection))
            selection.warnings.add(
                "some timed calls lie inside others, so a sum of their durations has that time more than once");
        if (selection.negative > 0)
            selection.warnings.add(fmt::format(
                "{} is a difference, with negative values that sum to -{}; percentages are of all values without their "
                "signs",
                selection.event().name, format_count(selection.negative)));
        return selection;
    }

private:
    [[nodiscard]] const FunctionNames& names_left() const { return hidden_ ? hidden_->names() : original_; }

    /// Null for a sample that is nothing to the selection.
    std::vector<const Sample*>* list_for(Selection& selection, const Sample& sample) const {
        if (sample.event == selection.event_id) return &selection.samples;
        const EventKind kind = profile_.events[sample.event].kind;
        if (kind == EventKind::counted) return &selection.calls;
        return kind == EventKind::timed || !profile_.events[sample.event].is_cost() ? &selection.timed : nullptr;
    }

    void warn_of_contexts(Selection& selection, std::span<const Sample> samples) const {
        Selection all{.names = original_, .event_id = selection.event_id};
        for (const Sample& sample : samples) {
            if (std::vector<const Sample*>* list = list_for(all, sample)) list->push_back(&sample);
        }
        selection.warnings.add(all.doubts_of_context());
    }

    bool hides_for_python() {
        if (frames_ != Frames::python) return frames_ == Frames::without_interpreter && profile_.has_python();
        const std::vector<bool> functions = python_functions(profile_);
        const bool has_any = std::find(functions.begin(), functions.end(), true) != functions.end();
        if (!has_any) warnings_.add("there are no Python frames, so --frames python changes nothing");
        return has_any;
    }

    [[nodiscard]] bool is_much_beneath_python(const Selection& selection) const {
        if (frames_ != Frames::unspecified || hidden_ || !profile_.has_python()) return false;
        const std::vector<FrameId> python = innermost_frames(profile_, python_functions(profile_));
        double beneath = 0;
        for (const Sample* sample : selection.samples) {
            const FrameId innermost = python[sample->stack];
            beneath += innermost != unknown_frame && innermost != profile_.leaf(sample->stack) ? sample->weight : 0;
        }
        return selection.percent(beneath) >= 20;
    }

    void require_weight() const {
        const auto is_weighed = [this](const Event& event) { return event.unit == unit_of_field(query_.weight); };
        if (query_.weight.empty() || std::any_of(profile_.events.begin(), profile_.events.end(), is_weighed)) return;
        const std::vector<std::string> known = field_names(profile_);
        fail("no sample has the field '{}'; {}{}", query_.weight,
             known.empty() ? "only the tracepoints that kprof records have fields" : "there are " + join(known, ", "),
             mention_of_silent_tracepoints(profile_));
    }

    void choose_threads() {
        threads_ = filter_.comms.empty() ? std::vector<bool>(profile_.threads.size(), true)
                                         : match(original_, filter_.comms, warnings_).threads;
        for (ThreadId id = 0; id < threads_.size(); ++id) {
            const Thread& thread = profile_.threads[id];
            if (!is_listed(filter_.pids, static_cast<u32>(thread.pid)) ||
                !is_listed(filter_.tids, static_cast<u32>(thread.tid)))
                threads_[id] = false;
        }
    }

    StackTest test_for(const Patterns& patterns) {
        Matches matches = match(original_, patterns, warnings_);
        const bool needs_frames = std::any_of(patterns.begin(), patterns.end(), [](const Pattern& pattern) {
            return pattern.subject != Pattern::Subject::command;
        });
        judges_frames_ |= needs_frames;
        return {matches.stacks(profile_), std::move(matches.threads), needs_frames};
    }

    [[nodiscard]] bool stack_passes(const Sample& sample) const {
        const auto holds = [&sample](const StackTest& test) { return test.holds(sample); };
        return std::all_of(focus_.begin(), focus_.end(), holds) && !(exclude_ && holds(*exclude_));
    }

    /// Whether a cut stack might have been judged otherwise, had it been whole.
    [[nodiscard]] bool depends_on_lost_frames(const Sample& sample) const {
        if (exclude_ && exclude_->holds(sample)) return false;
        if (stack_passes(sample)) return exclude_ && exclude_->needs_frames;
        return std::all_of(focus_.begin(), focus_.end(),
                           [&](const StackTest& test) { return test.needs_frames || test.holds(sample); });
    }

    /// `left` is what the window and hiding have left of `whole`. Returns whether it became part of the cost.
    bool offer(Selection& selection, const Sample& left, const Sample& whole) {
        const bool is_cost = left.event == selection.event_id;
        const Event& event = profile_.events[left.event];
        const WaitCause cause = event.has_waits() ? sample_waits_->cause_of(whole) : WaitCause::none;
        Sample part = left;
        if (cause != WaitCause::none && selection.waits != Waits::as_recorded) {
            part.wait = cause;
            part.stack = waiters_->part_of(left.stack, cause);
        }
        if (!leaf_passes(images_, part) && !leaf_passes(images_, left)) return false;
        if (!leaf_passes(symbols_, part) && !leaf_passes(symbols_, left)) {
            if (is_cost && part.stack < beneath_symbols_.size() && beneath_symbols_[part.stack] != 0)
                selection.beneath_symbols += part.weight;
            return false;
        }
        const auto keep = [&](const Sample& piece) {
            list_for(selection, piece)->push_back(piece == whole ? &whole : &storage_->samples.emplace_back(piece));
        };
        if (axis_ && event.has_waits())
            pieces_ += axis_->position(std::max(part.end(event) - 1, part.time)) - axis_->position(part.time);
        if (pieces_ > limits::pieces)
            fail(
                "the intervals cut the waits into more than the limit of {}; raise --interval, or select a stretch or "
                "a thread",
                count_of(limits::pieces, "piece"));
        axis_ ? axis_->split(part, event, keep) : keep(part);
        if (!is_cost) return false;
        if (event.has_waits()) selection.by_wait[cause] += part.weight;
        selection.total.add(part);
        selection.by_context[static_cast<size_t>(part.context)] += part.weight;
        selection.negative -= std::min(part.weight, 0.0);
        if (const auto reason = cut_[whole.stack]; reason && !(hidden_ && hidden_->mends(whole.stack, *reason))) {
            selection.cut += part.count;
            selection.cut_by_reason[*reason] += part.count;
        }
        return true;
    }

    [[nodiscard]] bool leaf_passes(const std::vector<bool>& functions, const Sample& sample) const {
        const Profile& left = names_left().profile();
        return functions.empty() || functions[left.frames[left.leaf(sample.stack)].function];
    }

    void warn_of_what_samples_lack() {
        const auto check = [&](const std::vector<u32>& wanted, std::string_view option, const auto& is_known) {
            if (!wanted.empty() && !profile_.samples.empty() &&
                std::none_of(profile_.samples.begin(), profile_.samples.end(), is_known))
                warnings_.add(
                    fmt::format("the samples don't say which {0} they are of, so --{0} selects none", option));
        };
        check(filter_.cpus, "cpu", [](const Sample& sample) { return sample.cpu != no_cpu; });
        check(filter_.pids, "pid", [&](const Sample& sample) { return profile_.threads[sample.thread].pid >= 0; });
        check(filter_.tids, "tid", [&](const Sample& sample) { return profile_.threads[sample.thread].tid >= 0; });
        if (hidden_ && hidden_->is_estimate()) {
            warnings_.add(
                "there are no stacks, so --hide shares a function's cost and calls among its callers in proportion to "
                "their calls");
        } else if (hidden_ && profile_.counts_calls()) {
            warnings_.add(
                "calls are counted with their direct caller alone, so those from a hidden function have no caller");
        }
        if (!filter_.cpus.empty() && profile_.counts_calls())
            warnings_.add("calls aren't counted by CPU, so --cpu leaves them out");
    }

    void warn_of_unseen_frames(Selection& selection, double undecided, bool has_stacks) const {
        if (!has_stacks && !selection.samples.empty())
            selection.warnings.add(
                "the samples have no callers, so --focus and --exclude see only the function that was running");
        if (undecided > 0) {
            selection.warnings.add(fmt::format("{} of {} ({:.1f}% of all) cut short, so --focus and --exclude judged "
                                               "them without their outer frames",
                                               count_of(undecided, "stack"), selection.event().name,
                                               100 * undecided / selection.event().samples),
                                   "--focus '[cut]' shows them");
        }
        if (profile_.has_unpaired_calls())
            selection.warnings.add(
                "unpaired calls have no stack, so --focus and --exclude judge them by their function alone");
        if (profile_.counts_calls())
            selection.warnings.add(
                "calls are counted with their direct caller alone, so --focus and --exclude judge them by those two "
                "functions");
    }

    const FunctionNames& original_;
    const Profile& profile_;
    const Query& query_;
    const Filter& filter_;
    Frames frames_;
    const std::vector<std::optional<CutReason>>& cut_;
    /// Nothing if reading has applied it already.
    std::optional<Window> window_;
    std::optional<TimeAxis> axis_;
    u64 pieces_ = 0;
    std::optional<SampleWaits> sample_waits_;
    std::optional<Waiters> waiters_;
    std::vector<bool> threads_;
    std::vector<StackTest> focus_;
    std::optional<StackTest> exclude_;
    bool judges_frames_ = false;
    /// By function; empty if all pass.
    std::vector<bool> images_;
    std::vector<bool> symbols_;
    std::vector<u8> beneath_symbols_;
    std::shared_ptr<HiddenFrames> hidden_;
    /// Of the selection that is being made.
    std::shared_ptr<Selection::Storage> storage_;
    Diagnostics warnings_;
};

}  // namespace

const std::vector<u8>& Selection::outermost_calls() const {
    return storage && storage->hidden ? storage->hidden->outermost_calls() : names.outermost_calls();
}

Selection select(const FunctionNames& names, const Query& query) {
    return Selector(names, query).select(choose_event(names.profile(), query.event));
}

std::vector<Selection> select_each(const FunctionNames& names, const Query& query) {
    const std::vector<Event>& events = names.profile().events;
    const EventId first = choose_event(names.profile(), query.event);
    Selector selector(names, query);
    std::vector<Selection> selections;
    selections.push_back(selector.select(first));
    for (EventId id = 0; id < events.size() && query.event.empty(); ++id) {
        if (id != first && events[id].is_cost() && events[id].samples > 0) selections.push_back(selector.select(id));
    }
    return selections;
}

struct Sieve::Parts {
    Parts(const FunctionNames& names, Query given)
        : query(std::move(given)), event(choose_event(names.profile(), query.event)), selector(names, query) {}

    Query query;
    EventId event;
    Selector selector;
};

Sieve::Sieve(const FunctionNames& names, Query query) {
    query.window.reset();
    parts_ = std::make_unique<Parts>(names, std::move(query));
}

Sieve::~Sieve() = default;

const Query& Sieve::query() const { return parts_->query; }

Selection Sieve::select(std::span<const Sample> samples, std::vector<bool>* taken) {
    return parts_->selector.select(parts_->event, samples, taken);
}

}  // namespace kprof::analysis
