#pragma once

#include "cli/reading_verb.hpp"
#include "trial/pair.hpp"
#include "tui/place.hpp"

namespace kprof::cli {

/// A verb that can put its query to two sides, and open what it has read in the browser.
class BrowsingVerb : public ReadingVerb {
public:
    using ReadingVerb::ReadingVerb;

protected:
    /// The start is given the query.
    void browse(const std::vector<std::string>& names, tui::Place start, std::optional<analysis::Waits> waits);
    /// `traces` are where its sides are kept, if anywhere, and `judging` the options of that kind that were given.
    void browse(trial::Pair& pair, const std::vector<std::string>& traces, std::vector<std::string> judging,
                tui::View view = tui::View::functions);

    /// Makes the query and the settings those of a comparison.
    void settle_comparison(trial::Settings& settings);
    /// Each name is a trace or a folder of them.
    std::unique_ptr<trial::Pair> read_sides(const diff::Sides<std::string>& names, const trial::Settings& settings);

    symbolize::Sources::Map source_map_;

private:
    [[nodiscard]] const Event& event_of(const Profile& profile) const;
    Profile read_side(const std::string& name, Reporter& reporter) const;
};

}  // namespace kprof::cli
