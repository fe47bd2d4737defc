#include <fmt/chrono.h>
#include <fmt/format.h>

#include "analysis/episodes.hpp"
#include "base/clock.hpp"
#include "base/text.hpp"
#include "profile/run_times.hpp"
#include "views/fields.hpp"

namespace kprof::views {
namespace {

using analysis::Episode;
using analysis::in_seconds;
using analysis::TimeAxis;
using analysis::Timeline;
using Type = Column::Type;

struct Step {
    double time = 0;
    analysis::Amount amount;
    /// Of an event of time, how many threads that comes to. Nothing for a sliver at either end.
    Cell threads;
    std::string leaders;
};

std::string name_of_thread(const Thread& thread) {
    const std::string name = thread.comm.empty() ? std::string(unknown_name) : thread.comm;
    return thread.tid < 0 ? name : fmt::format("{} {}", name, thread.tid);
}

class TimelineView {
public:
    TimelineView(const analysis::Selection& selection, const Options& options)
        : selection_(selection),
          options_(options),
          axis_(selection.axis.value_or(TimeAxis())),
          timeline_(std::make_shared<const Timeline>(selection)),
          episodes_(find_episodes(selection, *timeline_)) {}

    [[nodiscard]] View make() const {
        if (!options_.for_people()) return {{intervals(), tracks(), episodes()}};
        View view{.chart = chart()};
        if (!episodes_.empty()) view.tables.push_back(episodes());
        view.tables.push_back(intervals());
        view.notes.emplace_back(
            "--time FROM,TO selects a stretch for any view, and --interval sets the length of a step.");
        if (const Profile& profile = selection_.profile(); profile.is_of_parts() && !profile.runs.empty())
            view.notes.push_back(fmt::format("Second 0 is {:%F %T} UTC.",
                                             fmt::gmtime(static_cast<time_t>(profile.runs.front().epoch / second))));
        double paused = 0;
        for (const Window& pause : pauses_of(selection_.profile()))
            paused += static_cast<double>(std::clamp(pause.until, axis_.from, axis_.until) -
                                          std::clamp(pause.from, axis_.from, axis_.until));
        if (paused > 0)
            view.notes.push_back(fmt::format("Nothing was recorded for {} of this time, between the recordings.",
                                             format_duration(paused * 1000)));
        const auto is_lull = [](const Episode& episode) { return episode.kind != Episode::Kind::burst; };
        if (std::none_of(episodes_.begin(), episodes_.end(), is_lull)) return view;
        if (selection_.profile().losses.samples() != 0)
            view.notes.emplace_back("Samples were lost, so a lull may be only a stretch of such losses.");
        if (selection_.profile().has_event(EventKind::waiting)) {
            view.notes.emplace_back("`-e off-cpu --time FROM,TO` shows what the threads waited for in a lull.");
        } else {
            view.notes.emplace_back("A recording with --off-cpu also shows what the threads waited for in a lull.");
        }
        return view;
    }

private:
    [[nodiscard]] std::string label_of(const Timeline::Track& track) const {
        const std::string share = fmt::format("{:3.0f}% ", selection_.percent(track.amount.weight));
        if (track.threads.size() == 1)
            return share + name_of_thread(selection_.profile().threads[track.threads.front()]);
        return share + fmt::format("{} ×{}", track.comm.empty() ? "others" : track.comm, track.threads.size());
    }

    /// Weight in a microsecond. A sliver at either end has too few samples to tell.
    [[nodiscard]] double rate(double weight, size_t position) const {
        return weight / static_cast<double>(std::max(axis_.length(position), axis_.interval / 2 + 1));
    }

    [[nodiscard]] Chart chart() const {
        Chart chart{axis_, {{"all"}}, std::vector<bool>(axis_.count())};
        for (const Timeline::Interval& interval : timeline_->intervals)
            chart.tracks.front().heights.push_back(interval.amount.weight);
        for (size_t i = 0; i < timeline_->tracks.size(); ++i) {
            if (timeline_->tracks.size() == 1) chart.tracks.clear();
            chart.tracks.push_back({label_of(timeline_->tracks[i]), timeline_->tracks[i].weights});
        }
        // The threads share one scale, and the whole has its own.
        for (const std::span<Chart::Track> alike :
             {std::span(chart.tracks).first(1), std::span(chart.tracks).subspan(1)}) {
            double highest = 0;
            for (Chart::Track& track : alike) {
                for (size_t i = 0; i < track.heights.size(); ++i)
                    highest = std::max(highest, track.heights[i] = rate(track.heights[i], i));
            }
            for (Chart::Track& track : alike) {
                for (double& height : track.heights) height = height > 0 ? height / highest : 0;
            }
        }
        for (const Episode& episode : episodes_) {
            for (size_t i = axis_.position(episode.window.from); i <= axis_.position(episode.window.until - 1); ++i)
                chart.marks[i] = true;
        }
        return chart;
    }

    [[nodiscard]] std::string describe_leaders(const Timeline::Interval& interval) const {
        std::vector<std::string> parts;
        for (const Timeline::Leader& leader : interval.leaders) {
            const double percent = 100 * leader.amount.weight / interval.amount.weight;
            if (interval.amount.weight > 0 && (parts.empty() || percent >= 5))
                parts.push_back(fmt::format("{} {:.0f}%", selection_.names.label(leader.function), percent));
        }
        return join(parts, ", ");
    }

    [[nodiscard]] Table intervals() const {
        std::vector<Step> steps;
        for (const Timeline::Interval& interval : timeline_->intervals) {
            const size_t position = steps.size();
            const u64 length = axis_.length(position);
            const bool is_sliver = length < std::min<u64>(axis_.interval / 2, 20'000);
            steps.push_back({in_seconds(axis_.start(position)), interval.amount,
                             is_sliver ? Cell() : Cell(interval.amount.weight / 1000 / static_cast<double>(length)),
                             options_.for_people() ? describe_leaders(interval) : ""});
        }
        const Event& event = selection_.event();
        Fields<Step> fields(selection_, options_);
        fields.add("time", "Time", Type::number, [](const Step& step) { return step.time; })
            .with_decimals(axis_.decimals());
        fields.add_percent("", "Share", Type::percent, &Step::amount).add_amount("", &Step::amount);
        if (options_.for_people() && event.is_time() && event.kind != EventKind::elapsed) {
            fields
                .add("", event.has_waits() ? "Threads" : "CPUs", Type::number,
                     [](const Step& step) { return step.threads; })
                .with_decimals(2);
        }
        fields.add("", "Leading functions", Type::text, [](const Step& step) { return Label{step.leaders}; });
        Table table = fields.table("timeline", std::move(steps));
        if (options_.for_people()) return table;

        Fields<Timeline::Leader> leaders(selection_, options_);
        leaders.add_function("", "", &Timeline::Leader::function).add_amount("", &Timeline::Leader::amount);
        table.children.push_back({"functions", Children::Shape::below, leaders.columns(),
                                  [leaders, timeline = timeline_](size_t parent, const Visit& visit) {
                                      for (Row row;
                                           const Timeline::Leader& leader : timeline->intervals[parent].leaders)
                                          visit(leaders.fill(row, leader));
                                  }});
        return table;
    }

    [[nodiscard]] Table tracks() const {
        using Track = Timeline::Track;
        const auto id_of = [&profile = selection_.profile()](i32 Thread::*id) {
            return [&profile, id](const Track& track) {
                return track.threads.size() == 1 ? static_cast<double>(profile.threads[track.threads.front()].*id)
                                                 : -1.0;
            };
        };
        Fields<Track> fields(selection_, options_);
        fields.add("comm", "", Type::text, [](const Track& track) { return Label{track.comm}; })
            .add("pid", "", Type::number, id_of(&Thread::pid))
            .add("tid", "", Type::number, id_of(&Thread::tid))
            .add("threads", "", Type::number,
                 [](const Track& track) { return static_cast<double>(track.threads.size()); })
            .add_amount("", &Track::amount);
        Table table = fields.table("tracks", timeline_->tracks);
        table.children.push_back({"intervals",
                                  Children::Shape::below,
                                  {{"time", Type::number}, {"weight", Type::count}},
                                  [axis = axis_, timeline = timeline_](size_t parent, const Visit& visit) {
                                      const std::vector<double>& weights = timeline->tracks[parent].weights;
                                      for (size_t i = 0; i < weights.size(); ++i)
                                          visit({i, {in_seconds(axis.start(i)), weights[i]}});
                                  }});
        return table;
    }

    [[nodiscard]] Table episodes() const {
        const analysis::Selection* selection = &selection_;
        const auto describe = [selection](const Episode& episode) {
            const std::string amount =
                episode.share == 0 ? "no samples" : fmt::format("{:.0f}% of the usual", std::ceil(100 * episode.share));
            if (episode.kind == Episode::Kind::lull) return Label{"a lull: " + amount};
            if (episode.kind == Episode::Kind::lull_of_thread)
                return Label{fmt::format("a lull of {}: {}",
                                         name_of_thread(selection->profile().threads[episode.thread]), amount)};
            return Label{
                fmt::format("a burst of {}: {:.0f}%", selection->names.label(episode.function), 100 * episode.share)};
        };
        Fields<Episode> fields(selection_, options_);
        fields.add("start", "", Type::number, [](const Episode& each) { return in_seconds(each.window.from); })
            .add("end", "", Type::number, [](const Episode& each) { return in_seconds(each.window.until); })
            .add("kind", "", Type::text,
                 [](const Episode& each) { return Label{each.kind == Episode::Kind::burst ? "burst" : "lull"}; })
            .add("symbol", "", Type::text,
                 [selection](const Episode& each) {
                     return each.kind == Episode::Kind::burst ? Cell(Label{selection->names.full(each.function)})
                                                              : Cell();
                 })
            .add("tid", "", Type::number,
                 [selection](const Episode& each) {
                     return each.kind == Episode::Kind::lull_of_thread
                                ? Cell(static_cast<double>(selection->profile().threads[each.thread].tid))
                                : Cell();
                 })
            .add("", "--time", Type::text,
                 [](const Episode& each) {
                     return Label{
                         fmt::format("{:.2f},{:.2f}", in_seconds(each.window.from), in_seconds(each.window.until))};
                 })
            .add("", "Lasts", Type::text,
                 [](const Episode& each) {
                     return Label{format_duration(static_cast<double>(each.window.until - each.window.from) * 1000)};
                 })
            .add("description", "What stands out", Type::text, describe);
        return fields.table("episodes", episodes_);
    }

    const analysis::Selection& selection_;
    const Options& options_;
    TimeAxis axis_;
    std::shared_ptr<const Timeline> timeline_;
    std::vector<Episode> episodes_;
};

}  // namespace

View timeline_view(const analysis::Selection& selection, const Options& options) {
    return TimelineView(selection, options).make();
}

}  // namespace kprof::views
