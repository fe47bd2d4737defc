#pragma once

#include "record/series.hpp"
#include "trial/pair.hpp"

namespace kprof::trial {

/// Two commands, run for as many rounds of each manner as their verdict needs.
class Trial {
public:
    struct Wording {
        /// Starts each line of progress.
        std::string title;
        /// How the user has commands run one at a time.
        std::string way_apart;
    };

    /// Runs them. Throws if a command fails or a signal comes.
    Trial(record::Crew& crew, const Sides<record::Series::Command>& commands, Settings settings, const Wording& wording,
          Reporter& reporter);

    /// Throws, as the constructor would, if this machine or this user can't record as asked.
    static void require_possible(Settings settings);

    [[nodiscard]] const Sides<std::string>& traces() const { return traces_; }
    /// Throws if the recordings can't be compared.
    [[nodiscard]] std::unique_ptr<Pair> load() const { return load(traces_, true); }

private:
    class Conductor;

    /// Nothing for unfinished traces that have no samples yet.
    [[nodiscard]] std::unique_ptr<Pair> load(const Sides<std::string>& traces, bool are_whole) const;

    Sides<std::string> names_;
    Settings settings_;
    Sides<std::string> traces_;
};

}  // namespace kprof::trial
