#pragma once

#include <string>
#include <vector>

#include "base/types.hpp"

namespace kprof {

/// How the weight of each sum divides among runs. A sum for each stack in each of hundreds of runs would take fifteen
/// times the memory.
class Spreads {
public:
    struct Share {
        u32 run = 0;
        double weight = 0;
    };

    /// Returns the id of a new one, which is never 0.
    u32 begin(const Share& first);
    void add(u32 id, const Share& share);
    /// Replaces the content of `shares`, which then add up to `weight`.
    void divide(u32 id, double weight, std::vector<Share>& shares) const;

private:
    std::vector<std::string> packed_{""};
};

}  // namespace kprof
