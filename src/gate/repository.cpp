#include "gate/repository.hpp"

#include "base/text.hpp"
#include "gate/results.hpp"

namespace kprof::gate {
namespace {

Workshop::Result run_git(Workshop& workshop, const std::string& folder, const std::vector<std::string>& arguments) {
    // Without these, even looking can write to the repository or start what its settings name.
    std::vector<std::string> command{"git", "--no-optional-locks", "-c", "core.hooksPath=/dev/null",
                                     "-c",  "core.fsmonitor=",     "-c", "gc.auto=0"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    Workshop::Result result = workshop.run(command, folder);
    if (result.output.ends_with('\n')) result.output.pop_back();
    return result;
}

std::string output_of(const Workshop::Result& result, const std::vector<std::string>& arguments) {
    if (result.status != 0)
        fail("`git {}` failed with status {}{}", join(arguments, " "), result.status, quote_end(result.errors, 20));
    return result.output;
}

std::vector<std::string> first_words(const std::string& lines) {
    std::vector<std::string> words;
    for (std::string_view line : split(lines, '\n')) words.emplace_back(next_word(line));
    return words;
}

}  // namespace

std::string git(Workshop& workshop, const std::string& folder, const std::vector<std::string>& arguments) {
    return output_of(run_git(workshop, folder, arguments), arguments);
}

std::optional<std::string> find_with_git(Workshop& workshop, const std::string& folder,
                                         const std::vector<std::string>& arguments) {
    const Workshop::Result result = run_git(workshop, folder, arguments);
    // git says that there is no such thing with status 1, or for a reflog's entry by dying in silence.
    if (result.status == 1 || (result.status == 128 && result.errors.empty())) return std::nullopt;
    return output_of(result, arguments);
}

std::optional<std::string> try_git(Workshop& workshop, const std::string& folder,
                                   const std::vector<std::string>& arguments) {
    const Workshop::Result result = run_git(workshop, folder, arguments);
    return result.status == 0 ? std::optional(result.output) : std::nullopt;
}

Repository::Repository(Workshop& workshop) : workshop_(workshop) {
    const Workshop::Result found = run_git(workshop, "", {"rev-parse", "--show-toplevel"});
    if (found.status != 0)
        fail("gate must be run in the working tree of a git repository:{}", quote_end(found.errors, 20));
    top_ = found.output;
}

Revision Repository::resolve(const std::string& name) const {
    const auto look_up = [&](const std::string& spelling) {
        return find_with_git(workshop_, top_, {"rev-parse", "--verify", "-q", spelling});
    };
    const auto commit_of = [&](const std::string& spelling) -> std::optional<std::string> {
        // In two steps, since a suffix would become part of a search such as :/text.
        const auto object = spelling.starts_with('-') ? std::nullopt : look_up(spelling);
        return object && !object->starts_with('^') ? look_up(*object + "^{commit}") : std::nullopt;
    };
    const std::optional<std::string> commit = commit_of(name);
    if (!commit) {
        fail("the repository has no commit '{}'{}", name,
             contains(name, "..")          ? "; give BASE and NEW as two words"
             : commit_of("origin/" + name) ? fmt::format("; did you mean origin/{}?", name)
                                           : advice_if_shallow());
    }
    return {name, *commit, git(workshop_, top_, {"log", "-1", "--no-show-signature", "--format=%s", *commit, "--"})};
}

Revision Repository::working_tree() const {
    Revision revision = resolve("HEAD");
    revision.has_uncommitted_changes =
        !git(workshop_, top_,
             {"status", "--porcelain", "--untracked-files=all", "--ignore-submodules=none", "--", ".",
              fmt::format(":(exclude,glob)**/{}", Results::manifest_name)})
             .empty() ||
        has_hidden_changes();
    return revision;
}

bool Repository::has_hidden_changes() const {
    const std::string listing = git(workshop_, top_, {"ls-files", "-z", "-v", "--stage"});
    for (std::string_view entry : split(listing, '\0')) {
        const std::string path(entry.substr(entry.find('\t') + 1));
        if (next_word(entry) == "H" || !open_regular(top_ + '/' + path, Links::refuse)) continue;
        next_word(entry);
        if (git(workshop_, top_, {"hash-object", "--", path}) != next_word(entry)) return true;
    }
    return false;
}

std::optional<std::string> Repository::merge_base(const std::string& a, const std::string& b) const {
    return find_with_git(workshop_, top_, {"merge-base", a, b});
}

std::vector<std::string> Repository::parents(const std::string& commit) const {
    return first_words(git(workshop_, top_, {"rev-parse", commit + "^@"}));
}

std::vector<std::string> Repository::suspects(const std::string& bad, const std::vector<std::string>& good) const {
    std::vector<std::string> arguments{"rev-list", "--bisect-all", bad, "--not"};
    arguments.insert(arguments.end(), good.begin(), good.end());
    arguments.emplace_back("--");
    return first_words(git(workshop_, top_, arguments));
}

std::string Repository::advice_if_shallow() const {
    return git(workshop_, top_, {"rev-parse", "--is-shallow-repository"}) == "true"
               ? "; the clone is shallow, so fetch more of it, as with `git fetch --unshallow`"
               : "";
}

}  // namespace kprof::gate
