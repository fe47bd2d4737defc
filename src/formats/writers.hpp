#pragma once

#include <span>
#include <string>

#include "profile/profile.hpp"
#include "symbolize/image_files.hpp"

/// These add to the profile's warnings whatever the format can't hold.
namespace kprof::formats {

using Samples = std::span<const Sample* const>;

/// Gzipped, with mappings, build-ids and names. The samples are of one event.
std::string write_pprof(Profile& profile, EventId event, Samples samples);

/// GNU's layout, for the one image that has most of the samples.
std::string write_gmon(Profile& profile, EventId event, Samples samples, Samples calls, symbolize::ImageFiles& files);

/// A trace of those samples and calls alone.
std::string write_trace(const Profile& profile, Samples samples, Samples calls);

}  // namespace kprof::formats
