#pragma once

#include "symbolize/image_files.hpp"

namespace kprof::symbolize {

/// Names the frames that the recording couldn't, from whatever verified files can be found now. Names that it has stay.
void name_remaining_frames(Profile& profile, ImageFiles& files);

}  // namespace kprof::symbolize
