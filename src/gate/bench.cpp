#include "gate/bench.hpp"

#include <set>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "gate/copies.hpp"

namespace kprof::gate {

Bench::Bench(Workshop& workshop, const Repository& repository, std::string build_command)
    : workshop_(workshop), repository_(repository), build_command_(std::move(build_command)) {}

Build Bench::build(const Revision& revision) {
    workshop_.announce(fmt::format("{} {}", build_command_.empty() ? "copying" : "building", revision.describe()));
    Build build{revision, workshop_.new_folder(std::string(base_name(repository_.top()))), unix_time()};
    copy_revision(workshop_, repository_.top(), revision, build.folder);
    if (build_command_.empty()) return build;
    // Of several lines, any that fails must end it.
    Workshop::Result result =
        workshop_.run({"/bin/sh", "-ec", build_command_}, build.folder, Workshop::Streams::merged);
    builds_ended_ = unix_time();
    if (result.status == 0) return build;
    throw BuildError(fmt::format("the build of {} failed with status {}, so there is no verdict: {}",
                                 revision.describe(), result.status, trim(build_command_)),
                     std::move(result.output));
}

Measurement Bench::run(const Benchmark& benchmark, const diff::Sides<const Build*>& builds, size_t count) {
    Measurement measurement{run_trial(benchmark, builds, count)};
    measurement.pair = measurement.trial->load();
    measurement.warnings = measurement.pair->warnings();
    check_what_ran(benchmark, builds, measurement);
    return measurement;
}

/// Two runs of one file are always unchanged.
void Bench::check_what_ran(const Benchmark& benchmark, const diff::Sides<const Build*>& builds,
                           Measurement& measurement) const {
    std::set<std::string> of_old_side;
    for (const Image& image : measurement.pair->loaded(0).profile().images) of_old_side.insert(image.path);
    for (const Image& image : measurement.pair->loaded(1).profile().images) {
        const Descriptor file = open_regular(image.path);
        if (image.kind != ImageKind::file || !of_old_side.contains(image.path) || !file) continue;
        // The first build may install what both need, but what the second writes again is its product.
        const u64 written = nanoseconds(file.status().st_mtim);
        if (written >= std::max(builds[0]->started, builds[1]->started) && written <= builds_ended_)
            fail(
                "benchmark {}: both revisions ran {}, which a build wrote over the other's, so there is no verdict; "
                "have "
                "each build keep its products in its own copy",
                benchmark.name, image.path);
        if (image.path.starts_with(repository_.top() + '/'))
            measurement.warnings.add(fmt::format("both revisions ran {}, from the working tree", image.path),
                                     "if it is to be compared, give its path from the top of the copy");
    }
}

std::unique_ptr<trial::Trial> Bench::run_trial(const Benchmark& benchmark, const diff::Sides<const Build*>& builds,
                                               size_t count) {
    trial::Settings settings = benchmark.settings;
    settings.settle_event();
    settings.judging.allowance = 1 / static_cast<double>(count);
    const diff::Sides<record::Series::Command> commands{
        {{benchmark.command, builds[0]->folder, workshop_.path("old-errors")},
         {benchmark.command, builds[1]->folder, workshop_.path("new-errors")}}};
    try {
        return std::make_unique<trial::Trial>(
            workshop_.crew(), commands, settings,
            trial::Trial::Wording{benchmark.name + ": ", "set together = false for this benchmark"},
            workshop_.reporter());
    } catch (const record::CommandError& error) {
        const std::string said = quote_end(read_file(commands[error.side].errors).value_or(""), 20);
        throw record::CommandError(
            fmt::format("benchmark {}, at {}: {}{}{}", benchmark.name, builds[error.side]->revision.describe(),
                        error.what(), said.empty() ? "" : "\nIt said:", said),
            error.side);
    }
}

}  // namespace kprof::gate
