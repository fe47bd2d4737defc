#include "trial/trial.hpp"

#include "base/clock.hpp"
#include "base/text.hpp"
#include "diff/soundness.hpp"
#include "events/permissions.hpp"
#include "profile/namesakes.hpp"

namespace kprof::trial {
namespace {

using Manner = Run::Manner;
using diff::Doubt;

/// Fewer can't pass a test, nor tell how much runs vary.
constexpr u64 rounds_before_first_look = 3;
constexpr u64 rounds_to_rule_out = 5;
constexpr u64 rounds_alone_in_doubt = 10;
constexpr u64 rounds_for_waits = 2;

bool is_off_cpu(const events::EventSpec& spec) { return spec.role == events::Role::off_cpu; }

/// Also sets the event to the one that is recorded.
record::Setup prepare_trial(Settings& settings, Reporter& reporter) {
    const bool may_need_waits = settings.judging.judged.elapsed && events::try_access(events::Access::kernel) == 0;
    std::string& event = settings.query.event;
    events::Request request{.events = {event.empty() ? "cpu-clock" : event}, .frequency = settings.schedule.frequency};
    if (settings.judging.waits_are_cost || may_need_waits) request.events.emplace_back("off-cpu");
    record::Setup setup =
        record::Setup::prepare({.request = request, .python = settings.query.code.frames != analysis::Frames::native});
    for (const std::string& remark : setup.plan.remarks) reporter.note(remark);
    const events::EventSpec& compared = setup.plan.events[setup.plan.first_named];
    if (is_off_cpu(compared) && settings.schedule.together)
        fail(
            "blocked and elapsed time mean nothing on a shared CPU; -e cpu-clock,off-cpu takes it from the rounds "
            "alone");
    // The event may have had to give way to another.
    const std::string first_named = split_list(request.events.front()).front();
    event = is_off_cpu(compared) ? first_named : compared.name;
    for (const events::EventSpec& other : setup.plan.events) {
        if (other.role == events::Role::sampling && &other != &compared && !is_off_cpu(compared))
            reporter.warn(fmt::format("only {} is compared; the traces, if saved, also have {}", event, other.name));
    }
    return setup;
}

}  // namespace

/// Decides which round comes next.
class Trial::Conductor {
public:
    Conductor(const Trial& trial, record::Crew& crew, const record::Setup& setup,
              const Sides<record::Series::Command>& commands, const Wording& wording, Reporter& reporter)
        : trial_(trial),
          schedule_(trial.settings_.schedule),
          judged_(trial.settings_.judging.judged),
          chief_(schedule_.together ? Manner::together : Manner::alone),
          can_wait_(std::any_of(setup.plan.events.begin(), setup.plan.events.end(), is_off_cpu)),
          series_(crew, setup, commands,
                  {.timeout = schedule_.timeout,
                   .is_open_ended = schedule_.max_time != 0,
                   .always_waits =
                       trial.settings_.judging.waits_are_cost || is_off_cpu(setup.plan.events[setup.plan.first_named]),
                   .way_apart = wording.way_apart},
                  reporter,
                  [this, &reporter, title = wording.title] { reporter.progress(title + activity_, done()); }) {}

    Sides<std::string> run() {
        activity_ = "warming up";
        for (; warmed_ < schedule_.warmups; ++warmed_) series_.warm_up();
        run_opening();
        if (schedule_.together || schedule_.max_time != 0) {
            for (unsigned look = 0; go_on(look_at_traces(look)); ++look) {
            }
        }
        if (const auto seen = judged_.elapsed && can_wait_ ? look_at_traces(std::nullopt) : std::nullopt;
            seen && seen->lacks_waits) {
            run_round(Manner::for_waits);
            run_rounds(Manner::for_waits, rounds_for_waits - 1);
        }
        series_.finish();
        return series_.traces();
    }

private:
    [[nodiscard]] u64 least_alone() const {
        const bool is_hurried = schedule_.max_time != 0 && !judged_.elapsed && !judged_.memory;
        return !schedule_.together ? 0 : std::min<u64>(schedule_.repeat, is_hurried ? 2 : rounds_before_first_look);
    }

    [[nodiscard]] double done() const {
        if (schedule_.max_time != 0)
            return static_cast<double>(monotonic_time() - started_) / static_cast<double>(schedule_.max_time);
        u64 rounds = warmed_;
        for (const auto& [manner, count] : rounds_) rounds += count;
        return static_cast<double>(rounds) /
               static_cast<double>(std::max(schedule_.warmups + schedule_.repeat + least_alone(), rounds + 1));
    }

    void run_round(Manner manner) {
        activity_ = manner == Manner::together    ? "recording both commands together"
                    : manner == Manner::for_waits ? "finding where the commands wait"
                                                  : "recording each command alone";
        const u64 before = monotonic_time();
        series_.record_round(manner);
        length_of_round_ = monotonic_time() - before;
        ++rounds_[manner];
    }

    /// As many as there is time for. Returns whether that was any.
    bool run_rounds(Manner manner, u64 count) {
        const auto has_time = [this] {
            return schedule_.max_time == 0 || monotonic_time() + length_of_round_ <= started_ + schedule_.max_time;
        };
        u64 made = 0;
        for (; made < count && has_time() && rounds_[manner] < limits::runs / 4; ++made) run_round(manner);
        return made != 0;
    }

    /// One round of each manner is made whatever the time.
    void run_opening() {
        run_round(chief_);
        if (schedule_.together) run_round(Manner::alone);
        run_rounds(chief_, (schedule_.max_time != 0 ? rounds_before_first_look : schedule_.repeat) - 1);
        if (schedule_.together) run_rounds(Manner::alone, least_alone() - 1);
    }

    [[nodiscard]] std::optional<diff::Comparison> look_at_traces(std::optional<unsigned> look) const {
        const std::unique_ptr<Pair> pair = trial_.load(series_.traces(), false);
        return pair ? std::optional(pair->compare(look)) : std::nullopt;
    }

    /// Makes the rounds that the doubts call for, and returns whether there were any. Each look costs time and part of
    /// the allowance of false alarms, so they grow rarer.
    bool go_on(const std::optional<diff::Comparison>& seen) {
        const bool has_regressed = seen && seen->verdict == diff::Verdict::regression;
        const bool is_open = schedule_.max_time != 0;
        // Only its size could still be in doubt, and a note then says so.
        if (is_open && has_regressed) return false;
        const bool cost_is_in_doubt =
            !seen || rounds_[chief_] < rounds_to_rule_out || (judged_.cost && !seen->cost.regression_is_ruled_out);
        const Doubt doubt = seen ? seen->doubt_alone : Doubt::none;
        const auto step = [this](Manner manner, u64 most = UINT64_MAX) {
            const u64 made = rounds_[manner];
            return run_rounds(manner, std::min(std::max<u64>(made / 4, 1), most - std::min(most, made)));
        };
        if (!schedule_.together) return is_open && (cost_is_in_doubt || doubt != Doubt::none) && step(Manner::alone);

        const bool went_on = is_open && cost_is_in_doubt && step(Manner::together);
        const u64 most_alone = doubt == Doubt::none     ? 0
                               : is_open                ? UINT64_MAX
                               : doubt == Doubt::strong ? std::max(schedule_.repeat, rounds_alone_in_doubt)
                               : has_regressed          ? 0
                                                        : schedule_.repeat;
        return step(Manner::alone, most_alone) || went_on;
    }

    const Trial& trial_;
    const Schedule& schedule_;
    const diff::Judged& judged_;
    Manner chief_;
    bool can_wait_;
    u64 started_ = monotonic_time();
    u64 length_of_round_ = 0;
    u64 warmed_ = 0;
    std::map<Manner, u64> rounds_;
    std::string activity_;
    record::Series series_;
};

Trial::Trial(record::Crew& crew, const Sides<record::Series::Command>& commands, Settings settings,
             const Wording& wording, Reporter& reporter)
    : names_{fmt::format("the recording of '{}'", commands[0].line),
             fmt::format("the recording of '{}'", commands[1].line)},
      settings_(std::move(settings)) {
    traces_ = Conductor(*this, crew, prepare_trial(settings_, reporter), commands, wording, reporter).run();
}

void Trial::require_possible(Settings settings) {
    Reporter silent;
    settings.settle_event();
    prepare_trial(settings, silent);
}

std::unique_ptr<Pair> Trial::load(const Sides<std::string>& traces, bool are_whole) const {
    formats::LoadOptions options = settings_.files;
    options.live = !are_whole;
    Sides<Profile> profiles;
    for (size_t side = 0; side < 2; ++side) {
        Profile& profile = profiles[side] = formats::parse({traces[side], names_[side], options});
        const Event& event = profile.events[analysis::choose_event(profile, settings_.query.event)];
        if (are_whole) diff::require_sound(profile, event, names_[side]);
        if (event.weight <= 0) return nullptr;
        tell_images_apart(profile);
    }
    auto pair = std::make_unique<Pair>([&](size_t side) { return std::move(profiles[side]); }, names_, settings_);
    const bool is_empty = pair->selections()[0]->samples.empty() && pair->selections()[1]->samples.empty();
    return is_empty && !are_whole ? nullptr : std::move(pair);
}

}  // namespace kprof::trial
