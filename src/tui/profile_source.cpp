#include "tui/profile_source.hpp"

#include "base/output_file.hpp"
#include "formats/writers.hpp"
#include "tui/command.hpp"
#include "tui/profile_scene.hpp"

namespace kprof::tui {
namespace {

/// Up to two digits, so that a range's ends are short to read.
u64 rounded_up(u64 interval) {
    u64 power = 1;
    while (interval > 100 * power) power *= 10;
    return (interval + power - 1) / power * power;
}

}  // namespace

ProfileSource::ProfileSource(std::unique_ptr<inputs::LoadedProfile> loaded, bool by_cpu, Diagnostics warnings)
    : loaded_(std::move(loaded)),
      by_cpu_(by_cpu),
      warnings_(std::move(warnings)),
      moments_(loaded_->take_moments(by_cpu)) {}

void ProfileSource::replace(Profile later) {
    sieve_.reset();
    chart_.reset();
    window_.reset();
    moments_ = {};
    loaded_->replace(std::move(later));
    moments_ = loaded_->take_moments(by_cpu_);
}

std::vector<View> ProfileSource::views() const {
    return {View::functions, View::tree, View::flame, View::threads, View::images};
}

std::unique_ptr<Scene> ProfileSource::scene(const analysis::Query& query) {
    const Profile& profile = loaded_->profile();
    if (query.window && !profile.has_times) fail("the samples have no times, so a stretch of time can't be selected");
    analysis::Query timeless = query;
    timeless.window.reset();
    if (std::vector<std::string> words = spell_query(timeless); !sieve_ || words != words_) {
        sieve_.reset();
        sieve_ = std::make_unique<analysis::Sieve>(loaded_->names(), timeless);
        words_ = std::move(words);
        taken_.reset();
    }
    if (std::exchange(window_, query.window) != query.window && window_)
        sums_in_window_ = moments_.sums_in(profile, *window_);
    Diagnostics warnings = loaded_->warnings();
    warnings.add(warnings_);
    return make_profile_scene(
        window_ ? sieve_->select(sums_in_window_) : sieve_->select(profile.samples, &taken_.emplace()), warnings);
}

const Chart* ProfileSource::chart(const Window& shown, size_t columns) {
    const Profile& profile = loaded_->profile();
    if (!profile.has_times || !sieve_) return nullptr;
    const u64 until = std::max(std::min(shown.until, moments_.end()), shown.from + 1);
    // An axis starts at a multiple of its interval, which may take a column more.
    const analysis::TimeAxis axis{shown.from, until,
                                  rounded_up((until - shown.from - 1) / (std::max<size_t>(columns, 2) - 1) + 1)};
    if (!taken_) sieve_->select(profile.samples, &taken_.emplace());
    // Many steps take the same samples as before, and only show them otherwise.
    if (!chart_ || chart_->axis != axis || charted_ != *taken_) {
        chart_ = {axis, moments_.weights_over(profile, *taken_, {axis.from, axis.until}, axis.interval)};
        charted_ = *taken_;
    }
    return &*chart_;
}

void ProfileSource::save(const std::string& path) {
    for (const std::string& trace : spelling.traces) {
        if (is_same_file(trace, path)) fail("{} is being read, and would be overwritten; give another name", path);
    }
    std::vector<Sample> inside;
    for (const Sample& sample : moments_.samples()) {
        const auto part = window_ ? window_->clip(sample, loaded_->profile().events[sample.event]) : sample;
        if (part) inside.push_back(*part);
    }
    // A wait keeps its whole stack, whichever function the screen charges it to.
    analysis::Query query = sieve_->query();
    if (query.filter.images.empty() && query.filter.symbols.empty()) query.waits = analysis::Waits::as_recorded;
    analysis::Sieve sieve(loaded_->names(), query);
    std::array selections{sieve.select(inside)};
    selections.front().window = window_.value_or(Window());
    OutputFile file(path);
    OutputStream::run([&](OutputStream& out) { formats::write_trace(out, selections); },
                      [&file](Bytes piece) { file.write(piece); });
    file.publish(OutputFile::Previous::keep_as_old);
}

}  // namespace kprof::tui
