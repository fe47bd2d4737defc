#pragma once

#include "gate/config.hpp"
#include "gate/repository.hpp"
#include "trial/trial.hpp"

namespace kprof::gate {

/// A revision couldn't be built.
class BuildError : public Error {
public:
    BuildError(const std::string& message, std::string its_output) : Error(message), output(std::move(its_output)) {}
    std::string output;
};

/// A revision in a copy of its own, built.
struct Build {
    Revision revision;
    std::string folder;
    /// In Unix time.
    u64 started = 0;
};

/// A benchmark's runs on two builds.
struct Measurement {
    std::unique_ptr<trial::Trial> trial;
    std::unique_ptr<trial::Pair> pair;
    Diagnostics warnings;
};

/// Builds revisions, and runs benchmarks on pairs of them.
class Bench {
public:
    Bench(Workshop& workshop, const Repository& repository, std::string build_command);

    /// Each call makes a copy. Throws a `BuildError` if the build fails.
    Build build(const Revision& revision);
    /// `count` is how many benchmarks share one verdict. Throws if the benchmark fails, or doesn't run the builds.
    Measurement run(const Benchmark& benchmark, const diff::Sides<const Build*>& builds, size_t count);

private:
    std::unique_ptr<trial::Trial> run_trial(const Benchmark& benchmark, const diff::Sides<const Build*>& builds,
                                            size_t count);
    void check_what_ran(const Benchmark& benchmark, const diff::Sides<const Build*>& builds,
                        Measurement& measurement) const;

    Workshop& workshop_;
    const Repository& repository_;
    std::string build_command_;
    u64 builds_ended_ = 0;
};

}  // namespace kprof::gate
