#include "collect/python_frames.hpp"

#include <fmt/ranges.h>

#include "collect/user_images.hpp"

namespace kprof::collect {
namespace {

using unwind::Location;

bool is_in_interpreter(const PendingSample& sample, const Location& place) {
    const MappedImage* image = image_of(place.range);
    return image != nullptr && image->python == sample.python;
}

bool is_evaluator(const PendingSample& sample, const Location& place) {
    return is_in_interpreter(sample, place) && sample.python->evaluates_at({place.address.value - place.range->bias});
}

bool has_outer_evaluator(const PendingSample& sample, const StackDraft& draft) {
    const auto outside = std::span(draft.user).subspan(std::min(draft.python.back().host + 1, draft.user.size()));
    return std::any_of(outside.begin(), outside.end(),
                       [&sample](const Location& place) { return is_evaluator(sample, place); });
}

/// Gives each run of Python frames, from the innermost on, the native frame that runs it.
class Hosts {
public:
    Hosts(const PendingSample& sample, const StackDraft& draft)
        : sample_(sample), frames_(draft.user), is_whole_(!draft.user_cut && !sample.ending.with_chain) {}

    /// Without anchors, each frame has one call of the evaluator. A call that is starting or ending has no frame.
    bool agree_on_count(size_t frames) {
        if (!is_whole_) return true;
        const auto calls = static_cast<size_t>(std::count_if(
            frames_.begin(), frames_.end(), [this](const Location& place) { return is_evaluator(sample_, place); }));
        if (calls == frames + 1 && is_evaluator(sample_, frames_.front())) next_ = 1;
        return calls == frames + next_;
    }

    /// The end of the frames for a run that lies beyond them. Nothing if the two stacks contradict each other.
    std::optional<size_t> take(u64 anchor) {
        for (; anchor != 0 && has_extent(next_); ++next_) {
            if (anchor >= frames_[next_ + 1].stack_address) continue;
            const bool fits = anchor >= frames_[next_].stack_address && is_in_interpreter(sample_, frames_[next_]);
            return fits ? std::optional(next_++) : std::nullopt;
        }
        while (next_ < frames_.size() && !is_evaluator(sample_, frames_[next_])) ++next_;
        if (next_ < frames_.size()) return next_++;
        return is_whole_ ? std::nullopt : std::optional(next_);
    }

private:
    [[nodiscard]] bool has_extent(size_t frame) const {
        return frame + 1 < frames_.size() && frames_[frame + 1].stack_address != 0 && !frames_[frame].gap_above;
    }

    const PendingSample& sample_;
    const std::vector<Location>& frames_;
    bool is_whole_;
    size_t next_ = 0;
};

}  // namespace

void PythonFrames::expect(const python::Interpreter& interpreter) {
    if (walker_ != nullptr && interpreter.is_supported() && !std::exchange(has_loaded_, true)) walker_->load();
}

void PythonFrames::place(const PendingSample& sample, StackDraft& draft) {
    draft.python.clear();
    draft.python_outcome = PythonOutcome::not_in_python;
    if (!sample.python) return;
    expect(*sample.python);
    if (!sample.python_walk.empty()) {
        walk_.read(sample.python_walk);
        if (sample.python->is_one_of(walk_.head.versions) && !walk_.frames.empty() && find_hosts(sample, draft) &&
            name_frames(draft)) {
            draft.python_outcome = PythonOutcome::named;
            draft.python_cut = walk_.head.ending == PYTHON_TOO_DEEP ? std::optional(CutReason::python_depth)
                               : has_outer_evaluator(sample, draft) ? std::optional(CutReason::python_start)
                                                                    : std::nullopt;
            return;
        }
    }
    draft.python.clear();
    draft.python_outcome = excuse(sample, draft);
}

bool PythonFrames::find_hosts(const PendingSample& sample, StackDraft& draft) const {
    Hosts hosts(sample, draft);
    const bool has_anchors = walk_.head.has_anchors != 0;
    if (!has_anchors && walk_.head.ending == PYTHON_WHOLE && !hosts.agree_on_count(walk_.frames.size())) return false;
    for (size_t i = 0; i < walk_.frames.size(); ++i) {
        const u64 anchor = has_anchors ? walk_.frames[i].anchor : 0;
        if (has_anchors && anchor == 0 && i + 1 < walk_.frames.size()) continue;
        const std::optional<size_t> host = hosts.take(anchor);
        if (!host) return false;
        draft.python.resize(i + 1, {.host = *host});
    }
    // These versions leave a subinterpreter's state out of the pthread key, so the walk was of what called it.
    const auto inside = std::span(draft.user).first(draft.python.front().host);
    const auto runs_code = [&sample](const Location& place) { return is_evaluator(sample, place); };
    return sample.python->minor > 11 || inside.empty() || std::none_of(inside.begin() + 1, inside.end(), runs_code);
}

bool PythonFrames::name_frames(StackDraft& draft) {
    for (size_t i = 0; i < walk_.frames.size(); ++i) {
        const std::optional<FrameId> frame = codes_.frame(walk_.frames[i]);
        if (!frame) return false;
        draft.python[i].frame = *frame;
    }
    return true;
}

PythonOutcome PythonFrames::excuse(const PendingSample& sample, const StackDraft& draft) {
    const auto evaluator = std::find_if(draft.user.begin(), draft.user.end(),
                                        [&sample](const Location& place) { return is_evaluator(sample, place); });
    if (evaluator == draft.user.end() && sample.python_walk.empty()) return PythonOutcome::not_in_python;
    const auto is_trampoline = [&sample](const Location& place) { return sample.is_trampoline(place); };
    if (std::any_of(evaluator, draft.user.end(), is_trampoline)) return PythonOutcome::named;
    if (!sample.python->is_supported()) {
        unsupported_.insert(sample.python->name());
        return PythonOutcome::unsupported;
    }
    if (walker_ == nullptr || !sample.may_have_python_walk) return PythonOutcome::other_event;
    if (walker_->obstacle()) return PythonOutcome::refused;
    return sample.time < walker_->loaded_at().value_or(0) ? PythonOutcome::early : PythonOutcome::torn;
}

void PythonFrames::advise(const PythonCounts& counts, u64 samples, Diagnostics& warnings) const {
    const auto say = [&](PythonOutcome outcome, const Diagnostic& reason) {
        const double percent = 100 * static_cast<double>(counts[outcome]) / static_cast<double>(samples);
        if (percent >= 1)
            warnings.add(fmt::format("Python functions are not named in {:.0f}% of the samples, because {}", percent,
                                     reason.cause),
                         reason.remedy);
    };
    if (const auto obstacle = walker_ != nullptr ? walker_->obstacle() : std::nullopt)
        say(PythonOutcome::refused, python::with_way_around(*obstacle));
    say(PythonOutcome::unsupported,
        python::with_way_around({fmt::format("kprof knows CPython {}, and this is {}", python::supported_versions,
                                             fmt::join(unsupported_, " and "))}));
    say(PythonOutcome::other_event,
        {"they are not read at tracepoints, nor under --call-graph none, nor of a thread that was blocked already"});
    say(PythonOutcome::early, {"those came before kprof had noticed Python",
                               "it is ready from the start if the command names Python or a script"});
    say(PythonOutcome::torn, {"their frames were changing, unreadable, or of a subinterpreter before 3.12"});
}

}  // namespace kprof::collect
