#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diff/suite.hpp"
#include "gate/workshop.hpp"

namespace kprof::gate {

using diff::Revision;

/// Runs git in `folder`, and returns its output without a last line end. An error has git's own words.
std::string git(Workshop& workshop, const std::string& folder, const std::vector<std::string>& arguments);
/// Nothing if git says that there is no such thing. Any other failure is an error.
std::optional<std::string> find_with_git(Workshop& workshop, const std::string& folder,
                                         const std::vector<std::string>& arguments);
/// Nothing if it fails, for where there may be no repository.
std::optional<std::string> try_git(Workshop& workshop, const std::string& folder,
                                   const std::vector<std::string>& arguments);

/// The history of the user's repository. Nothing here writes to it.
class Repository {
public:
    /// The one that kprof was started in.
    explicit Repository(Workshop& workshop);

    [[nodiscard]] const std::string& top() const { return top_; }
    [[nodiscard]] Revision resolve(const std::string& name) const;
    [[nodiscard]] Revision working_tree() const;

    [[nodiscard]] std::optional<std::string> merge_base(const std::string& a, const std::string& b) const;
    [[nodiscard]] std::vector<std::string> parents(const std::string& commit) const;
    /// The commits that `bad` has and none of `good` has, those that divide them most evenly first.
    [[nodiscard]] std::vector<std::string> suspects(const std::string& bad, const std::vector<std::string>& good) const;
    /// To end a message with, if history is missing because the clone is shallow; else "".
    [[nodiscard]] std::string advice_if_shallow() const;

private:
    /// In files that git has been told not to look at.
    [[nodiscard]] bool has_hidden_changes() const;

    Workshop& workshop_;
    std::string top_;
};

}  // namespace kprof::gate
