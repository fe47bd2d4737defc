#pragma once

#include "profile/profile.hpp"
#include "symbolize/options.hpp"

/// What to do about a missing file, given where the image came from and what the user has tried.
namespace kprof::symbolize {

std::string advice_for_file(const Profile& profile, const Image& image, binary::Need need, const Options& options);
std::string advice_for_source(const Profile& profile, const Image& image, const std::string& path, bool has_map);

}  // namespace kprof::symbolize
