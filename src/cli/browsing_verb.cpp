#include "cli/browsing_verb.hpp"

#include "cli/screen.hpp"
#include "diff/soundness.hpp"
#include "inputs/folders.hpp"
#include "inputs/part_reader.hpp"
#include "profile/merge.hpp"
#include "profile/namesakes.hpp"
#include "tui/pair_source.hpp"

namespace kprof::cli {

void BrowsingVerb::browse(const std::vector<std::string>& names, tui::Place start,
                          std::optional<analysis::Waits> waits) {
    start.query = query_;
    // The window is the user's to change, so everything is read.
    query_.window.reset();
    query_.samples.times = true;
    std::optional<tui::ProfileSource> source;
    console_.wait_for("reading " + join(names, ", "), [&] {
        auto loaded = load(names);
        source.emplace(std::move(loaded), !query_.filter.cpus.empty(), warnings_);
    });
    source->spelling = {names, spell_reading(query_.code, files_)};
    source->source_map = source_map_;
    const std::string others = names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "";
    run_browser(console_, *source, {std::string(base_name(names.front())) + others, std::move(start), waits});
}

void BrowsingVerb::browse(trial::Pair& pair, const std::vector<std::string>& traces, std::vector<std::string> judging,
                          tui::View view) {
    tui::PairSource source(pair);
    source.spelling = {traces, spell_reading(query_.code, files_), std::move(judging)};
    source.source_map = source_map_;
    run_browser(console_, source, {join(traces, " → "), {.view = view, .query = query_}});
}

void BrowsingVerb::settle_comparison(trial::Settings& settings) {
    settings.query = query_;
    settings.files = files_;
    settings.settle_event();
    query_ = settings.query;
}

std::unique_ptr<trial::Pair> BrowsingVerb::read_sides(const diff::Sides<std::string>& names,
                                                      const trial::Settings& settings) {
    Reporter silent;
    return std::make_unique<trial::Pair>(
        [&](size_t side) { return read_side(names[side], side == 0 ? console_ : silent); }, names, settings);
}

const Event& BrowsingVerb::event_of(const Profile& profile) const {
    return profile.events[analysis::choose_event(profile, query_.event)];
}

Profile BrowsingVerb::read_side(const std::string& name, Reporter& reporter) const {
    Diagnostics warnings;
    const std::vector<std::string> files =
        inputs::is_folder_of_traces(name) ? inputs::traces_in(name, warnings) : std::vector{name};
    Merger merger(query_.detail_to_read(), Merger::Runs::spread);
    const bool has_parts = files.front() != name && inputs::names_a_part(files.front());
    inputs::PartReader parts;
    for (const std::string& file : files) {
        std::optional<Profile> found = has_parts ? parts.read(file, load_options()) : read({file}, reporter);
        if (!found) continue;
        Profile& profile = *found;
        if (file != name && diff::is_odd_part(profile)) {
            warnings.add("parts that ended early or late are left out");
            continue;
        }
        // Nothing may have run during a part.
        if (!has_parts || event_of(profile).samples > 0) diff::require_sound(profile, event_of(profile), file);
        if (const Profile& side = merger.so_far(); !side.events.empty()) {
            diff::require_alike({&event_of(side), &event_of(profile)}, {files.front(), file});
            profile.events[analysis::choose_event(profile, query_.event)].name = event_of(side).name;
        }
        merger.add(std::move(profile));
    }
    Profile side = merger.take();
    parts.finish(side);
    if (has_parts) tell_images_apart(side);
    if (side.events.empty()) fail("the folder {} has no part of full length", name);
    diff::require_sound(side, event_of(side), name);
    side.warnings.add(warnings);
    return side;
}

}  // namespace kprof::cli
