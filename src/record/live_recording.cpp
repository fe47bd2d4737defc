#include "record/live_recording.hpp"

#include "base/clock.hpp"
#include "profile/merge.hpp"
#include "profile/missed_time.hpp"
#include "profile/namesakes.hpp"
#include "record/facts.hpp"

namespace kprof::record {
namespace {

std::optional<EventId> timer_of(const Profile& profile) {
    for (EventId id = 0; id < profile.events.size(); ++id) {
        const Event& event = profile.events[id];
        if (event.follows_cpu_time() && (event.is_time() || event.frequency != 0)) return id;
    }
    return std::nullopt;
}

}  // namespace

LiveRecording::LiveRecording(const Setup& setup, std::optional<u64> length, trace::Writer::Output output)
    : length_(length),
      profile_(describe_recording(setup.options, setup.plan)),
      timer_(timer_of(profile_)),
      writer_(output ? std::make_unique<trace::Writer>(profile_, std::move(output)) : nullptr),
      recording_(setup, profile_, *this) {}

void LiveRecording::add(const Sample& sample) {
    samples_.push_back(sample);
    if (const Event& event = profile_.events[sample.event]; sample.event == timer_)
        sampled_ +=
            event.is_time() ? sample.weight : static_cast<double>(second) / static_cast<double>(event.frequency);
    if (writer_) writer_->add(sample);
}

void LiveRecording::renamed(FrameId frame) {
    if (writer_) writer_->renamed(frame);
}

void LiveRecording::flush() {
    if (writer_) writer_->flush();
}

void LiveRecording::close() {
    if (writer_) writer_->close();
}

void LiveRecording::take_snapshot(const std::optional<Usage>& usage, std::function<void(Snapshot)> deliver) {
    recording_.inspect([this, usage, deliver = std::move(deliver)](const Recording::Moment& moment) {
        Snapshot snapshot = snapshot_at(moment, usage);
        if (!length_) {
            // One that comes late goes into the next, so that each is in exactly one.
            samples_.clear();
            drop_before(snapshot.window.until);
        }
        forget_if_grown(snapshot.profile);
        deliver(std::move(snapshot));
    });
}

void LiveRecording::zero(const std::optional<Usage>& usage) {
    recording_.inspect([this, usage](const Recording::Moment& moment) {
        marks_.push_back({moment.time, profile_.losses, sampled_, usage, stops_});
        drop_before(moment.time);
    });
}

void LiveRecording::drop_before(u64 time) {
    from_ = std::max(from_, time);
    std::erase_if(samples_, [this](const Sample& sample) { return sample.time < from_; });
    while (marks_.size() > 1 && marks_[1].time <= from_) marks_.pop_front();
}

Snapshot LiveRecording::snapshot_at(const Recording::Moment& moment, const std::optional<Usage>& usage) {
    const Run& whole = profile_.runs.front();
    // Only a run that has ended has a duration.
    const u64 end = whole.duration != 0 ? (whole.unix_start - whole.epoch + whole.duration) / microsecond : moment.time;
    const u64 until = std::max({end, from_, samples_.empty() ? 0 : samples_.back().time + 1});
    if (length_) drop_before(until - std::min(until, *length_));
    marks_.push_back({until, profile_.losses, sampled_, usage, stops_});

    Snapshot snapshot{{.images = profile_.images}, {from_, until}};
    Profile& copy = snapshot.profile;
    std::vector<const Sample*> kept;
    kept.reserve(samples_.size());
    for (const Sample& sample : samples_) kept.push_back(&sample);
    copy.samples.reserve(kept.size());
    merge(copy, profile_, kept);
    tell_images_apart(copy);

    const u64 epoch = whole.epoch + from_ * microsecond;
    copy.runs = {{.unix_start = epoch, .duration = (until - from_) * microsecond, .epoch = epoch}};
    for (Event& event : copy.events) event.samples = 0;
    for (Sample& sample : copy.samples) {
        sample.time -= std::min(sample.time, from_);
        copy.events[sample.event].add(sample);
    }
    for (const auto counter : Losses::counters)
        copy.losses.*counter -= std::min(copy.losses.*counter, marks_.front().losses.*counter);
    if (marks_.back().stops != marks_.front().stops)
        copy.warnings.add(
            "kprof was stopped for a while, and lost the samples of that time; no buffer would hold them all");
    copy.warnings.add(moment.advice);
    // The account of a run that has ended knows the causes too.
    whole.account ? copy.warnings.add(missed_time(profile_)) : warn_of_missed_time(copy.warnings);
    return snapshot;
}

void LiveRecording::warn_of_missed_time(Diagnostics& warnings) const {
    const Mark& first = marks_.front();
    const Mark& last = marks_.back();
    const Scope& scope = recording_.setup().options.scope;
    if (!timer_ || !first.usage || !last.usage || (scope.attaches() && !scope.cpus.empty())) return;
    // These are warned of already, with their own remedies.
    if (profile_.events[*timer_].is_scaled() || last.stops != first.stops ||
        last.losses.samples() != first.losses.samples() || last.losses.throttles != first.losses.throttles)
        return;
    const Usage usage = last.usage->since(*first.usage);
    const Event& event = profile_.events[*timer_];
    const u64 in_kernel = std::min(usage.system_time, usage.time);
    const auto accounted =
        static_cast<double>((event.kernel ? in_kernel : 0) + (event.user ? usage.time - in_kernel : 0));
    const double missed = accounted - (last.sampled - first.sampled);
    if (missed < 0.15 * accounted || missed < static_cast<double>(usage.error + 20 * millisecond)) return;
    warnings.add(fmt::format("sampling missed about {:.0f}% of the CPU time that the kernel accounted",
                             100 * missed / accounted),
                 scope.attaches() ? "children that were there already are sampled only if -p names them, and very "
                                    "short processes only with -a"
                                  : "very short processes and setuid programs are sampled only with -a");
}

void LiveRecording::forget_if_grown(const Profile& snapshot) {
    const bool has_grown = profile_.stacks.size() > 2 * snapshot.stacks.size() + 20'000 ||
                           profile_.threads.size() > 2 * snapshot.threads.size() + 1'000;
    if (has_grown && !writer_) recording_.keep_only(samples_);
}

}  // namespace kprof::record
