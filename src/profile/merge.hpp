#pragma once

#include <span>

#include "profile/interner.hpp"
#include "profile/tally.hpp"

namespace kprof {

/// Adds `other` to `into`. Costs match by name and unit; runs stay apart. Only the code and threads that the samples
/// of `other` use come along, so merging into a new profile also compacts.
void merge(Profile& into, const Profile& other);
/// The same, with only some of its samples.
void merge(Profile& into, const Profile& other, std::span<const Sample* const> samples);

/// Moves `other` if `into` has nothing yet, else merges it.
void absorb(Profile& into, Profile&& other);

/// Merges any number of profiles that were read with one detail. It sums their alike samples as they come, so that
/// memory follows the distinct stacks and not the number of profiles.
class Merger {
public:
    /// Where the detail has runs, a sum is of one run, or has a spread, which only a comparison knows of.
    enum class Runs { apart, spread };

    explicit Merger(Detail detail, Runs runs = Runs::apart) : detail_(std::move(detail)), runs_(runs) {}

    void add(Profile&& other);
    /// Its samples are not ready.
    [[nodiscard]] const Profile& so_far() const { return whole_; }
    /// Once, at the end.
    Profile take();

private:
    void begin_summing();
    void keep(Sample sample);

    Detail detail_;
    Runs runs_;
    Profile whole_;
    Interner interner_{whole_};
    std::optional<Tally> tally_;
    /// For spreads: the first run of each manner, under which the sums of all of them go.
    std::map<std::pair<Run::Manner, bool>, RunId> first_runs_;
    /// Likewise, for each sum, the first run that had a share in it.
    std::vector<RunId> runs_of_sums_;
    Spreads spreads_;
};

/// Makes one run of runs that are only the parts of one.
void join_runs(Profile& profile);

}  // namespace kprof
