#pragma once

#include <string>
#include <vector>

#include "binary/finder.hpp"
#include "profile/profile.hpp"
#include "render/style.hpp"

namespace kprof::render {

/// What was recorded, where and how. `attempts` are the files that were looked at for its images.
std::string info_text(const Profile& profile, const std::vector<binary::Attempt>& attempts, const Style& style);
std::string info_json(const Profile& profile, const std::vector<binary::Attempt>& attempts,
                      const Diagnostics& warnings);

std::string describe_attempt(const binary::Attempt& attempt);

}  // namespace kprof::render
