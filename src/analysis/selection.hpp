#pragma once

#include <cmath>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "analysis/query.hpp"
#include "analysis/time_axis.hpp"

namespace kprof::analysis {

struct Amount {
    double samples = 0;
    double weight = 0;

    void add(const Sample& sample) {
        samples += sample.count;
        weight += sample.weight;
    }
    Amount& operator+=(const Amount& other) {
        samples += other.samples;
        weight += other.weight;
        return *this;
    }
    /// What rows are ranked and limited by. A weight is negative only in a profile of differences.
    [[nodiscard]] double size() const { return std::abs(weight); }
};

/// The samples of one event that answer a query. Every percentage is of these.
struct Selection {
    /// What the query made rather than found, such as stacks without their hidden frames.
    struct Storage;

    const FunctionNames& names;
    EventId event_id = 0;
    std::vector<const Sample*> samples;
    /// The counted calls that go with them.
    std::vector<const Sample*> calls;
    /// Likewise the samples of all three events of timed calls.
    std::vector<const Sample*> timed;
    Amount total;
    /// The sum of the negative weights in that, without its sign.
    double negative = 0;
    /// Samples whose stack doesn't reach its root.
    double cut = 0;
    std::map<CutReason, double> cut_by_reason;
    /// The weight that only -S left out although it lies in what those functions call.
    double beneath_symbols = 0;
    /// The options that judge or change whole stacks, as they would be typed; empty if there are none.
    std::string stack_options;
    /// The other options that leave samples out, but for the window.
    std::string sample_options;
    bool hides_frames = false;
    /// --frames wasn't given, and would move much of the cost.
    bool is_much_beneath_python = false;
    /// For an event that has waits: its weight by what was waited for.
    std::map<WaitCause, double> by_wait;
    std::array<double, context_names.size()> by_context{};
    /// Unless this is `as_recorded`, the samples of waits have their cause, and may have a shorter stack.
    Waits waits = Waits::as_recorded;
    /// Only for a query with an interval. No sample then lasts from one into the next.
    std::optional<TimeAxis> axis;
    Window window;
    /// Some were left out for their thread, CPU or code.
    bool is_filtered = false;
    /// Patterns that match nothing, and whatever else the query couldn't serve.
    Diagnostics warnings;
    std::shared_ptr<const Storage> storage;

    /// Its tables, which the samples' ids refer to. It may be a copy without samples.
    [[nodiscard]] const Profile& profile() const { return names.profile(); }
    [[nodiscard]] const Event& event() const { return profile().events[event_id]; }
    /// See FunctionNames.
    [[nodiscard]] const std::vector<u8>& outermost_calls() const;
    /// Whether calls were counted or timed.
    [[nodiscard]] bool knows_calls() const { return profile().counts_calls() || profile().times_calls(); }
    /// For an answer that goes by context: how much of it is in doubt.
    [[nodiscard]] Diagnostics doubts_of_context() const;
    /// Whether any sample has a caller.
    [[nodiscard]] bool has_stacks() const;
    /// There are call counts in place of stacks, so inclusive cost can only be estimated.
    [[nodiscard]] bool has_only_calls() const { return !calls.empty() && !has_stacks(); }
    [[nodiscard]] bool is_partial() const {
        return std::abs(event().weight - total.weight) > size() * 1e-12 || total.samples < event().samples * (1 - 1e-9);
    }
    /// For a file that holds the selection alone: what it lacks of the recording.
    [[nodiscard]] Diagnostics omissions() const;
    /// The sum of the weights without their signs.
    [[nodiscard]] double size() const { return total.weight + 2 * negative; }
    [[nodiscard]] double percent(double weight) const { return size() > 0 ? 100 * weight / size() : 0; }
    /// By samples where weights of both signs make their sum meaningless.
    [[nodiscard]] double percent_of_event(const Amount& amount) const {
        return 100 * (event().has_negative_weights ? amount.samples / event().samples : amount.weight / event().weight);
    }
    /// For what can't hold a negative weight: leaves those samples out, with a warning.
    void keep_positive();
};

/// The profile must have been read with the query's detail, or with more.
Selection select(const FunctionNames& names, const Query& query = {});
/// That selection and, unless the query names its event, one for every other event that has samples. They share their
/// tables.
std::vector<Selection> select_each(const FunctionNames& names, const Query& query);

/// A query that is worked out once, for any number of sets of samples that refer to the profile's tables.
class Sieve {
public:
    /// The samples are taken to lie inside the query's window.
    Sieve(const FunctionNames& names, Query query);
    ~Sieve();

    [[nodiscard]] const Query& query() const;
    /// If given, `taken` gets a mark for each of the samples that has a part in the selection's cost.
    Selection select(std::span<const Sample> samples, std::vector<bool>* taken = nullptr);

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

/// The event of that name; for "", the one to show by default. Throws if there is none.
EventId choose_event(const Profile& profile, const std::string& name);

}  // namespace kprof::analysis
