#pragma once

#include <memory>
#include <optional>

#include "analysis/selection.hpp"
#include "cli/verb.hpp"
#include "formats/load.hpp"
#include "symbolize/image_files.hpp"

namespace kprof::cli {

/// A profile with the names that could be found for it.
struct Loaded {
    Profile profile;
    std::optional<symbolize::ImageFiles> files;
    std::optional<analysis::FunctionNames> names;
    /// Already said on standard error.
    std::vector<std::string> warnings;
    size_t attempts_announced = 0;
};

/// The options that name traces, select samples and find files, which mean the same in every verb that reads.
class Inputs {
public:
    explicit Inputs(Console& console) : console_(console) {}

    void add_trace_option(Verb& verb);
    void add_selection_options(Verb& verb);
    void add_file_options(Verb& verb);
    void add_name_options(Verb& verb);

    /// What -i and the arguments name, or else the default.
    [[nodiscard]] std::vector<std::string> traces(const std::vector<std::string>& arguments) const;
    /// Merges the traces, and names their frames.
    std::unique_ptr<Loaded> load(const std::vector<std::string>& names);
    /// Several threads may read at once.
    [[nodiscard]] Profile read(const std::vector<std::string>& names, Reporter& reporter) const;
    /// Finds the names. Likewise for any thread.
    [[nodiscard]] std::unique_ptr<Loaded> prepare(Profile profile) const;

    /// Says what has turned up about the profile and its files since the last time.
    void announce(Loaded& loaded);

    /// The event that -e names, or else the default.
    [[nodiscard]] analysis::Selection select(const Loaded& loaded) const;

    /// That one first and, unless -e named it, every other that has samples.
    [[nodiscard]] std::vector<analysis::Selection> select_each(const Loaded& loaded) const;

    formats::LoadOptions options;
    analysis::Filter filter;
    std::string event;
    /// Where the verb will write, which no trace that it reads may be.
    std::string output;
    bool source_lines = false;
    bool link_addresses = false;
    /// Source lines are wanted for every frame, not only the innermost.
    bool callers_too = false;
    bool inline_frames = false;
    bool full_names = false;

private:
    Console& console_;
    std::vector<std::string> traces_;
};

}  // namespace kprof::cli
