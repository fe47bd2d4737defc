#pragma once

#include <span>
#include <string>
#include <vector>

#include "profile/profile.hpp"

namespace kprof::analysis {

/// What to call a profile's functions, and which of them are the same. Only what is asked for gets demangled.
class FunctionNames {
public:
    explicit FunctionNames(const Profile& profile, bool always_full = false);

    [[nodiscard]] const Profile& profile() const { return profile_; }

    [[nodiscard]] bool always_full() const { return always_full_; }

    /// For data.
    [[nodiscard]] const std::string& full(FunctionId function) const;
    /// For reading.
    [[nodiscard]] const std::string& brief(FunctionId function) const;
    /// The same, for a demangled name in that image.
    [[nodiscard]] std::string shorten(const std::string& name, const Image& image) const;
    /// For where no image stands beside it: code without a name says which image it is in.
    [[nodiscard]] std::string label(FunctionId function) const;
    [[nodiscard]] const Image& image(FunctionId function) const {
        return profile_.images[profile_.functions[function].image];
    }

    /// One id for a function in all the builds of its image. Functions that only share a name stay apart.
    [[nodiscard]] FunctionId identity(FunctionId function) const { return identities_[function]; }
    [[nodiscard]] FunctionId identity_of_frame(FrameId frame) const {
        return identities_[profile_.frames[frame].function];
    }
    /// The same, whatever the image.
    [[nodiscard]] FunctionId symbol(FunctionId function) const { return symbols_[function]; }

    /// Against the linker's, the full and the short name. A full name such as "f(char*)" is not taken for a glob.
    [[nodiscard]] bool matches(const std::string& glob, FunctionId function) const;
    /// The question, or "" if no name is near.
    [[nodiscard]] std::string did_you_mean(const std::string& wrong) const;

private:
    void identify_namesakes(std::span<const FunctionId> namesakes);
    [[nodiscard]] bool is_full_name(const std::string& glob) const;

    const Profile& profile_;
    bool always_full_;
    std::vector<FunctionId> identities_;
    std::vector<FunctionId> symbols_;
    mutable std::vector<std::string> full_;
    mutable std::vector<std::string> brief_;
    mutable std::map<std::string, bool> full_names_;
};

}  // namespace kprof::analysis
