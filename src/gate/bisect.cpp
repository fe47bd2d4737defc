#include "gate/bisect.hpp"

#include <map>
#include <set>

#include "base/text.hpp"

namespace kprof::gate {
namespace {

enum class Finding { good, bad, unknown };

class Bisector {
public:
    Bisector(Workshop& workshop, const Repository& repository, Bench& bench, const diff::Sides<Build>& ends,
             const std::vector<Benchmark>& benchmarks)
        : workshop_(workshop),
          repository_(repository),
          bench_(bench),
          benchmarks_(benchmarks),
          base_(ends[0].revision.commit),
          latest_(ends[1].revision),
          good_{base_} {
        builds_.emplace(base_, ends[0]);
        if (latest_.has_uncommitted_changes) return;
        builds_.emplace(latest_.commit, ends[1]);
        proof_ = {base_, latest_.commit};
    }

    diff::Bisection run() {
        std::string bad = latest_.commit;
        const std::optional<std::string> fork = repository_.merge_base(base_, bad);
        if (!fork) return {.remark = "the two revisions have no history in common" + repository_.advice_if_shallow()};
        const bool may_be_elsewhere = latest_.has_uncommitted_changes || *fork != base_ || bad == base_;
        if (const Finding finding = !may_be_elsewhere ? Finding::bad
                                    : bad == *fork    ? Finding::good
                                                      : test(bad);
            finding != Finding::bad)
            return {.remark = why_none_is_to_blame(finding, *fork)};
        while (true) {
            const std::vector<std::string> suspects = repository_.suspects(bad, good_);
            const auto next = std::find_if(suspects.begin(), suspects.end(), [&](const std::string& commit) {
                return commit != bad && !untestable_.contains(commit);
            });
            if (next == suspects.end()) return suspects.size() == 1 ? confirm(bad) : give_up(suspects);
            workshop_.announce(
                fmt::format("bisecting: {} left", count_of(static_cast<double>(suspects.size()), "commit")));
            if (test(*next) == Finding::bad) bad = *next;
        }
    }

private:
    [[nodiscard]] Revision revision_of(const std::string& commit) const {
        Revision revision = repository_.resolve(commit);
        revision.name.clear();
        return revision;
    }

    [[nodiscard]] std::string why_none_is_to_blame(Finding finding, const std::string& fork) const {
        const std::string latest = Revision{.commit = latest_.commit}.describe();
        if (finding == Finding::unknown) return latest + " can't be tested by itself";
        if (fork == base_)
            return latest_.has_uncommitted_changes
                       ? "the regression is in the uncommitted changes"
                       : "both revisions are one commit, so their builds or their runs differ";
        return fmt::format(
            "{} is no slower than {}, the last commit that it shares with the base; the base has an "
            "improvement that it lacks{}",
            latest, Revision{.commit = fork}.describe(),
            latest_.has_uncommitted_changes ? ", or the regression is in the uncommitted changes" : "");
    }

    /// Against the last commit that it shares with the base: a branch that began earlier lacks the base's improvements,
    /// through no fault of its own.
    Finding test(const std::string& commit) {
        const Finding finding = compare(repository_.merge_base(base_, commit).value_or(base_), commit);
        if (finding == Finding::good) good_.push_back(commit);
        if (finding == Finding::unknown) untestable_.insert(commit);
        return finding;
    }

    const Build& build_of(const std::string& commit) {
        const auto [entry, is_new] = builds_.try_emplace(commit);
        if (is_new) entry->second = bench_.build(revision_of(commit));
        if (!entry->second) fail("{} can't be built", Revision{.commit = commit}.describe());
        return *entry->second;
    }

    Finding compare(const std::string& before, const std::string& after) {
        Finding finding = Finding::unknown;
        std::string outcome;
        try {
            const diff::Sides<const Build*> builds{&build_of(before), &build_of(after)};
            finding = run_benchmarks(builds);
            if (finding == Finding::unknown) finding = run_benchmarks(builds);
            outcome = finding == Finding::bad ? "bad" : finding == Finding::good ? "good" : "inconclusive twice";
        } catch (const Error& error) {
            if (workshop_.crew().state.was_interrupted()) throw;
            std::string_view message = error.what();
            outcome = fmt::format("passed over; {}", next_line(message));
        }
        workshop_.announce(fmt::format("{} against {}: {}", Revision{.commit = after}.describe(),
                                       Revision{.commit = before}.describe(), outcome));
        if (finding == Finding::bad) proof_ = {before, after};
        return finding;
    }

    Finding run_benchmarks(const diff::Sides<const Build*>& builds) {
        Finding finding = Finding::good;
        for (const Benchmark& benchmark : benchmarks_) {
            const diff::Verdict verdict = bench_.run(benchmark, builds, benchmarks_.size()).pair->compare().verdict;
            if (verdict == diff::Verdict::inconclusive) finding = Finding::unknown;
            if (verdict != diff::Verdict::regression) continue;
            culprit_ = benchmark.name;
            return Finding::bad;
        }
        return finding;
    }

    /// Many small steps can cross a limit together, and a good commit may only have seemed so.
    diff::Bisection confirm(const std::string& commit) {
        const Revision suspect = revision_of(commit);
        const std::vector<std::string> parents = repository_.parents(commit);
        const Finding finding = parents.empty()                                ? Finding::unknown
                                : proof_ == std::pair(parents.front(), commit) ? Finding::bad
                                                                               : compare(parents.front(), commit);
        if (finding != Finding::bad) {
            return {.remark =
                        fmt::format("{} is the first to pass the limits, but {}", suspect.describe(),
                                    finding == Finding::good ? "is no regression against its parent; the cost may "
                                                               "have crept up over several commits"
                                                             : "can't be compared with its parent")};
        }
        const bool is_of_one = benchmarks_.size() > 1 && !culprit_.empty();
        return {suspect,
                is_of_one ? fmt::format("that is for {}, and the others may have regressed later", culprit_) : ""};
    }

    static diff::Bisection give_up(const std::vector<std::string>& suspects) {
        std::vector<std::string> names;
        names.reserve(suspects.size());
        for (const std::string& commit : suspects) names.push_back(Revision{.commit = commit}.describe());
        return {.remark = fmt::format("it is one of {}, of which all but the latest can't be built, run or judged",
                                      join(names, ", "))};
    }

    Workshop& workshop_;
    const Repository& repository_;
    Bench& bench_;
    const std::vector<Benchmark>& benchmarks_;
    std::string base_;
    const Revision& latest_;
    /// Nothing for one that failed.
    std::map<std::string, std::optional<Build>> builds_;
    std::vector<std::string> good_;
    std::set<std::string> untestable_;
    /// The last two commits between which a regression was found, and the benchmark that found it.
    std::pair<std::string, std::string> proof_;
    std::string culprit_;
};

}  // namespace

diff::Bisection bisect(Workshop& workshop, const Repository& repository, Bench& bench, const diff::Sides<Build>& ends,
                       const std::vector<Benchmark>& benchmarks) {
    return Bisector(workshop, repository, bench, ends, benchmarks).run();
}

}  // namespace kprof::gate
