#pragma once

#include <memory>
#include <string>
#include <vector>

#include "profile/profile.hpp"

namespace re2 {
class RE2;
}

namespace kprof::formats {

/// A pprof profile's own rule for its stacks: a function that matches `drop` and not `keep` goes, with all that it
/// calls.
class Pruning {
public:
    /// An expression that can't be used gets a warning in the profile, and nothing is dropped.
    Pruning(Profile& profile, const std::string& drop, const std::string& keep);
    ~Pruning();

    /// The expressions are matched with the name that the file gives for people.
    void introduce(FunctionId function, std::string_view readable_name);
    /// `frames` are outermost first.
    void apply(std::vector<FrameId>& frames) const;

private:
    const Profile& profile_;
    std::unique_ptr<re2::RE2> drop_;
    std::unique_ptr<re2::RE2> keep_;
    std::vector<std::optional<bool>> is_dropped_;
};

}  // namespace kprof::formats
