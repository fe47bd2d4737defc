#pragma once

#include <map>
#include <string>

#include "diff/gate.hpp"
#include "profile/profile.hpp"

namespace kprof::diff {

/// For the Python images of each side, a name that is the same for one file in two checkouts, and differs for files
/// that merely share theirs, such as `__init__.py`.
Sides<std::map<ImageId, std::string>> name_python_files(const Sides<const Profile*>& profiles);

}  // namespace kprof::diff
