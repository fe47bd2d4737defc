#pragma once

#include <map>
#include <set>
#include <vector>

#include "base/types.hpp"

namespace kprof::diff {

/// Cost by the function that lost it.
using Gifts = std::map<u32, double>;

/// A function that grew, and the most that it may have taken over from each other one.
struct Claim {
    double growth = 0;
    bool is_new = false;
    Gifts offers;
    /// The claims of functions that ran above or beneath it, whose offers may be of the very same samples.
    std::set<size_t> nested = {};
};

/// Shares out the `losses` of the functions, so that none is given twice. A claim gets nothing unless that explains a
/// third of it.
std::vector<Gifts> settle_claims(const std::vector<Claim>& claims, const Gifts& losses);

}  // namespace kprof::diff
