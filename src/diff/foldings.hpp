#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

namespace kprof::diff {

/// Which functions a linker folds changes from build to build. Those that share code on either side, directly or
/// through others, can only be compared together.
class Foldings {
public:
    /// `name` joins those of the functions.
    void add(const std::string& image, const std::string& name);
    /// The name of the function's group, or else its own.
    [[nodiscard]] std::string group_of(const std::string& image, const std::string& name) const;

private:
    using Group = std::set<std::string>;
    std::map<std::pair<std::string, std::string>, std::shared_ptr<Group>> groups_;
};

}  // namespace kprof::diff
