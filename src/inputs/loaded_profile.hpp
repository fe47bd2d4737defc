#pragma once

#include "analysis/query.hpp"
#include "formats/load.hpp"
#include "symbolize/image_files.hpp"

namespace kprof::inputs {

/// A finished profile: it has every name that could be found, and the detail that was asked for.
class LoadedProfile {
public:
    /// Throws an error of kind `wrong_build` if a file that the user named was not what ran.
    LoadedProfile(Profile profile, const formats::LoadOptions& options, const analysis::CodeDetail& detail);
    LoadedProfile(const LoadedProfile&) = delete;
    LoadedProfile& operator=(const LoadedProfile&) = delete;

    [[nodiscard]] const Profile& profile() const { return profile_; }
    [[nodiscard]] const analysis::FunctionNames& names() const { return names_; }
    [[nodiscard]] symbolize::ImageFiles& files() { return files_; }
    /// Of the data, and of looking for its files.
    [[nodiscard]] const Diagnostics& warnings() const { return warnings_; }

private:
    Profile profile_;
    symbolize::ImageFiles files_;
    analysis::FunctionNames names_;
    Diagnostics warnings_;
};

}  // namespace kprof::inputs
