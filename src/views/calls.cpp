#include <fmt/format.h>

#include <set>

#include "analysis/call_times.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "views/fields.hpp"

namespace kprof::views {
namespace {

using analysis::CallTimes;
using analysis::Selection;

constexpr size_t most_detailed = 5;
constexpr size_t most_slow_calls = 5;

struct Bucket {
    double from = 0;
    double until = 0;
    double calls = 0;
};

/// Their bounds go 1, 2, 5, 10 and so on, and none between the first and the last is left out.
std::vector<Bucket> histogram_of(const CallTimes& times) {
    std::vector<Bucket> buckets;
    Bucket next{0, 1};
    size_t step = 0;
    for (const Sample* call : times.has_each_call() ? times.samples : std::vector<const Sample*>()) {
        while (call->weight >= next.until) {
            if (next.calls > 0 || !buckets.empty()) buckets.push_back(next);
            next = {next.until, next.until * (step++ % 3 == 1 ? 2.5 : 2)};
        }
        ++next.calls;
    }
    if (next.calls > 0) buckets.push_back(next);
    return buckets;
}

std::vector<Sample> slowest_of(const CallTimes& times) {
    const auto shown =
        static_cast<ptrdiff_t>(times.has_each_call() ? std::min(times.samples.size(), most_slow_calls) : 0);
    std::vector<Sample> calls;
    std::transform(times.samples.rbegin(), times.samples.rbegin() + shown, std::back_inserter(calls),
                   [](const Sample* call) { return *call; });
    return calls;
}

class CallsView {
public:
    CallsView(const Selection& selection, const Options& options)
        : selection_(selection), options_(options), functions_(analysis::call_times(selection)) {}

    View make() {
        View view{.notes = notes(), .needs_no_samples = true};
        const auto is_shown = [this](const CallTimes& times) {
            return selection_.percent(times.total) >= options_.limit.value_or(0);
        };
        const size_t hidden = std::erase_if(functions_, std::not_fn(is_shown));
        if (hidden != 0)
            view.notes.push_back(fmt::format("{} below {}% hidden.", count_of(static_cast<double>(hidden), "function"),
                                             *options_.limit));
        view.tables.push_back(overview());
        if (!options_.for_people()) {
            view.tables.front().children = {children_of("histogram", bucket_fields(1), histogram_of),
                                            children_of("slowest", call_fields(), slowest_of)};
            return view;
        }
        for (const CallTimes& times : std::span(functions_).first(std::min(functions_.size(), most_detailed))) {
            if (times.has_each_call()) view.tables.insert(view.tables.end(), {histogram(times), slowest(times)});
        }
        if (functions_.size() > most_detailed)
            view.notes.emplace_back("-S gives the durations and the slowest calls of another function.");
        return view;
    }

private:
    using Type = Column::Type;

    [[nodiscard]] bool has_unpaired() const {
        return std::any_of(functions_.begin(), functions_.end(),
                           [](const CallTimes& times) { return times.unpaired > 0; });
    }

    [[nodiscard]] Table overview() const {
        Fields<CallTimes> fields(selection_, options_);
        if (!options_.for_people()) fields.add_function("", "", &CallTimes::function);
        fields.add("calls", "Calls", Type::count, [](const CallTimes& times) { return times.all.samples; })
            .add("unpaired", has_unpaired() ? "Unpaired" : "", Type::count, &CallTimes::unpaired)
            .add("total", "Total", Type::duration, &CallTimes::total)
            .add("mean", "Mean", Type::duration, [](const CallTimes& times) { return cell_of(times.mean()); });
        for (const auto& [key, title, percent] :
             {std::tuple("p50", "Median", 50U), {"p90", "90%", 90}, {"p99", "99%", 99}, {"max", "Max", 100}})
            fields.add(key, title, Type::duration,
                       [rank = percent](const CallTimes& times) { return cell_of(times.percentile(rank)); });
        if (options_.for_people()) fields.add_function("Image", "Symbol", &CallTimes::function);
        return fields.table("calls", functions_);
    }

    [[nodiscard]] Fields<Bucket> bucket_fields(double most) const {
        Fields<Bucket> fields(selection_, options_);
        fields.add("from", "From", Type::duration, &Bucket::from).add("until", "Below", Type::duration, &Bucket::until);
        fields.add("calls", "Calls", Type::count, &Bucket::calls);
        return fields.add("", " ", Type::text, [most](const Bucket& bucket) {
            constexpr double widest = 40;
            return Label{std::string(static_cast<size_t>(std::ceil(widest * bucket.calls / most)), '#')};
        });
    }

    /// The innermost first.
    static std::vector<FunctionId> callers_of(const Profile& profile, const Sample& call) {
        std::vector<FunctionId> callers;
        for (StackId stack = profile.stacks[call.stack].caller; stack != empty_stack;
             stack = profile.stacks[stack].caller)
            callers.push_back(profile.frames[profile.leaf(stack)].function);
        return callers;
    }

    [[nodiscard]] Fields<Sample> call_fields() const {
        const analysis::FunctionNames* names = &selection_.names;
        const auto thread = [names](const Sample& call) -> const Thread& {
            return names->profile().threads[call.thread];
        };
        Fields<Sample> fields(selection_, options_);
        fields.add("duration", "Duration", Type::duration, &Sample::weight);
        fields
            .add("time", "Start (s)", Type::number, [](const Sample& call) { return analysis::in_seconds(call.time); })
            .with_decimals(6);
        fields
            .add("pid", "", Type::number,
                 [thread](const Sample& call) { return static_cast<double>(thread(call).pid); })
            .add("tid", "TID", Type::number,
                 [thread](const Sample& call) { return static_cast<double>(thread(call).tid); })
            .add("comm", "Command", Type::text, [thread](const Sample& call) { return Label{thread(call).comm}; });
        return fields.add("callers", "", Type::text, [names](const Sample& call) {
            Words words{std::vector<std::string>()};
            for (const FunctionId caller : callers_of(names->profile(), call))
                words.list->push_back(names->full(caller));
            return words;
        });
    }

    template <typename Item>
    [[nodiscard]] Children children_of(const std::string& key, const Fields<Item>& fields,
                                       std::vector<Item> (*items_of)(const CallTimes&)) const {
        const auto rows = [fields, items_of, functions = functions_](size_t parent, const Visit& visit) {
            fields.table("", items_of(functions[parent])).rows(visit);
        };
        return {key, Children::Shape::below, fields.columns(), rows};
    }

    [[nodiscard]] Table histogram(const CallTimes& times) const {
        const std::vector<Bucket> buckets = histogram_of(times);
        const auto fullest = std::max_element(buckets.begin(), buckets.end(),
                                              [](const Bucket& a, const Bucket& b) { return a.calls < b.calls; });
        Table table = bucket_fields(fullest->calls).table("", buckets);
        table.title = "Durations of " + printable(selection_.names.label(times.function));
        return table;
    }

    [[nodiscard]] Table slowest(const CallTimes& times) const {
        constexpr size_t most_callers = 16;
        const std::vector<Sample> calls = slowest_of(times);
        const auto rows = [calls, names = &selection_.names](size_t parent, const Visit& visit) {
            const std::vector<FunctionId> callers = callers_of(names->profile(), calls[parent]);
            if (parent > 0 && !callers.empty() && calls[parent].stack == calls[parent - 1].stack)
                return visit({.cells = {Cell(), Label{"(the same callers)"}}, .is_last = true});
            for (u32 depth = 0; depth < std::min(callers.size(), most_callers + 1); ++depth) {
                const Label label = depth == most_callers
                                        ? Label{fmt::format("({} more)", callers.size() - depth)}
                                        : Label{names->label(callers[depth]), names->image(callers[depth]).space};
                visit({depth, {Cell(), label}, depth, true});
            }
        };
        Table table = call_fields().table("", calls);
        table.title = "The slowest calls of " + printable(selection_.names.label(times.function));
        table.children = {{"", Children::Shape::branches, {{}, {}}, rows}};
        return table;
    }

    [[nodiscard]] std::vector<std::string> notes() const {
        const auto any = [this](const auto& test) { return std::any_of(functions_.begin(), functions_.end(), test); };
        std::vector<std::string> said{"A call's time is by the clock, with all that it calls and waits for."};
        std::set<std::string> costs;
        for (const Origin& origin : selection_.profile().origins) costs.insert(origin.fact("probe_cost"));
        costs.erase("");
        for (const std::string& cost : costs)
            said.push_back(
                fmt::format("The probes cost {}{}. That varies with the instructions that they stand in for, and none "
                            "of it is taken off.",
                            cost, costs.size() > 1 ? ", in some of the traces" : ""));
        if (any([](const CallTimes& times) { return times.total < times.all.weight * (1 - 1e-9); }))
            said.emplace_back("Each call of a recursion is a call, but Total has its time once.");
        if (has_unpaired())
            said.emplace_back(
                "Unpaired calls are in none of the other figures. They were under way when the recording began or "
                "ended, or left by an exception, a longjmp, or a jump that couldn't be followed: to another library, "
                "through a pointer, or in the kernel among many calls at once.");
        if (any([](const CallTimes& times) { return !times.samples.empty() && !times.has_each_call(); }))
            said.emplace_back("The input has only sums of calls, and so no percentiles.");
        if (selection_.profile().losses.calls != 0)
            said.emplace_back("Records were lost, so the counts are lower bounds.");
        if (functions_.empty())
            said.emplace_back(selection_.event().samples > 0
                                  ? "No call is selected."
                                  : "No call was seen; one that the compiler inlined can't be.");
        return said;
    }

    const Selection& selection_;
    const Options& options_;
    std::vector<CallTimes> functions_;
};

}  // namespace

View calls_view(const Selection& selection, const Options& options) { return CallsView(selection, options).make(); }

}  // namespace kprof::views
