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
    /// For where no image stands beside it: code without a name, such as Python's <module>, says which image it is in.
    [[nodiscard]] std::string label(FunctionId function) const;
    [[nodiscard]] const Image& image(FunctionId function) const {
        return profile_.images[profile_.functions[function].image];
    }

    /// One id for a function in all the builds of its image. Functions that only share a name stay apart.
    [[nodiscard]] FunctionId identity(FunctionId function) const { return identities_[function]; }
    [[nodiscard]] FunctionId identity_of_frame(FrameId frame) const { return frame_identities_[frame]; }
    /// The same, whatever the image.
    [[nodiscard]] FunctionId symbol(FunctionId function) const { return symbols_[function]; }

    /// These two are by stack, and are worked out once. The second is 1 where the innermost function is nowhere further
    /// out.
    [[nodiscard]] const std::vector<std::optional<CutReason>>& cut_stacks() const;
    [[nodiscard]] const std::vector<u8>& outermost_calls() const;

    /// Against the linker's, the full and the short name. A full name such as "f(char*)" is not taken for a glob.
    [[nodiscard]] bool matches(const std::string& glob, FunctionId function) const;
    /// Whether the compiler made the function from one that matches, as it does f.isra.0 or f.cold from f.
    [[nodiscard]] bool is_clone_of(const std::string& glob, FunctionId function) const;
    /// The question, or "" if no name is near.
    [[nodiscard]] std::string did_you_mean(const std::string& wrong) const;

private:
    void identify_namesakes(std::span<const FunctionId> namesakes);
    /// Whether it only looks like a glob, and is the full name of a function.
    [[nodiscard]] bool is_literal(const std::string& glob) const;

    const Profile& profile_;
    bool always_full_;
    std::vector<FunctionId> identities_;
    /// Walks of stacks ask for these at random, and this is an eighth of the size of the frames.
    std::vector<FunctionId> frame_identities_;
    std::vector<FunctionId> symbols_;
    mutable std::vector<std::string> full_;
    mutable std::vector<std::string> brief_;
    mutable std::map<std::string, bool> full_names_;
    mutable std::vector<std::optional<CutReason>> cut_stacks_;
    mutable std::vector<u8> outermost_calls_;
};

/// Against a name as the linker or DWARF spells it, and against its full and short forms.
bool name_matches(const std::string& glob, const std::string& name);

}  // namespace kprof::analysis
