#pragma once

#include "analysis/query.hpp"
#include "formats/load.hpp"
#include "profile/moments.hpp"
#include "symbolize/image_files.hpp"

namespace kprof::inputs {

/// A finished profile: it has every name that could be found, and the detail that was asked for.
class LoadedProfile {
public:
    /// Throws an error of kind `wrong_build` if a file that the user named was not what ran.
    LoadedProfile(Profile profile, const formats::LoadOptions& options, const analysis::CodeDetail& detail);
    LoadedProfile(const LoadedProfile&) = delete;
    LoadedProfile& operator=(const LoadedProfile&) = delete;

    /// Leaves the profile the sums of its samples. Nothing may have been selected from it yet.
    Moments take_moments(bool by_cpu) { return {profile_, by_cpu}; }
    /// A later state of the same live recording, whose images have kept their ids, takes its place. What was found of
    /// their files stays, and no selection may.
    void replace(Profile later);

    [[nodiscard]] const Profile& profile() const { return profile_; }
    [[nodiscard]] const analysis::FunctionNames& names() const { return *names_; }
    [[nodiscard]] symbolize::ImageFiles& files() { return files_; }
    /// Of the data, and of looking for its files.
    [[nodiscard]] const Diagnostics& warnings() const { return warnings_; }

private:
    void take_stock();

    Profile profile_;
    symbolize::ImageFiles files_;
    symbolize::GuestNames guests_;
    analysis::CodeDetail detail_;
    std::unique_ptr<analysis::FunctionNames> names_;
    Diagnostics warnings_;
};

}  // namespace kprof::inputs
