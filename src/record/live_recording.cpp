#include "record/live_recording.hpp"

#include "base/clock.hpp"
#include "profile/merge.hpp"
#include "profile/missed_time.hpp"
#include "profile/namesakes.hpp"
#include "record/facts.hpp"

namespace kprof::record {

LiveRecording::LiveRecording(const Setup& setup, u64 length, trace::Writer::Output output)
    : length_(length),
      profile_(describe_recording(setup.options, setup.plan)),
      writer_(output ? std::make_unique<trace::Writer>(profile_, std::move(output)) : nullptr),
      recording_(setup, profile_, *this) {}

void LiveRecording::add(const Sample& sample) {
    samples_.push_back(sample);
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

void LiveRecording::take_snapshot(std::function<void(Snapshot)> deliver) {
    recording_.inspect([this, deliver = std::move(deliver)](const Recording::Moment& moment) {
        Snapshot snapshot = snapshot_at(moment);
        forget_if_grown(snapshot.profile);
        deliver(std::move(snapshot));
    });
}

void LiveRecording::zero() {
    recording_.inspect([this](const Recording::Moment& moment) {
        losses_.emplace_back(moment.time, profile_.losses);
        drop_before(moment.time);
    });
}

void LiveRecording::drop_before(u64 time) {
    from_ = std::max(from_, time);
    std::erase_if(samples_, [this](const Sample& sample) { return sample.time < from_; });
    while (losses_.size() > 1 && losses_[1].first <= from_) losses_.pop_front();
}

Snapshot LiveRecording::snapshot_at(const Recording::Moment& moment) {
    const Run& whole = profile_.runs.front();
    // Only a run that has ended has a duration.
    const u64 end = whole.duration != 0 ? (whole.unix_start - whole.epoch + whole.duration) / microsecond : moment.time;
    const u64 until = std::max({end, from_, samples_.empty() ? 0 : samples_.back().time + 1});
    drop_before(until - std::min(until, length_));
    losses_.emplace_back(until, profile_.losses);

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
        sample.time -= from_;
        copy.events[sample.event].add(sample);
    }
    for (const auto counter : Losses::counters)
        copy.losses.*counter -= std::min(copy.losses.*counter, losses_.front().second.*counter);
    copy.warnings.add(moment.advice);
    copy.warnings.add(missed_time(profile_));
    return snapshot;
}

void LiveRecording::forget_if_grown(const Profile& snapshot) {
    const bool has_grown = profile_.stacks.size() > 2 * snapshot.stacks.size() + 20'000 ||
                           profile_.threads.size() > 2 * snapshot.threads.size() + 1'000;
    if (has_grown && !writer_) recording_.keep_only(samples_);
}

}  // namespace kprof::record
