#pragma once

#include "profile/profile.hpp"

namespace kprof {

/// Gives equal nodes of a table of stacks one id. It catches up with the table on use. It holds ids alone, since such a
/// table is by far the largest; and most nodes directly follow their caller, are found there, and so are left out.
class StackIndex {
public:
    /// Throws when the table passes its limit.
    StackId intern(std::vector<StackNode>& stacks, const StackNode& node);

private:
    StackId& probe(const StackNode& node, u64 attempt);
    StackId& slot_for(const std::vector<StackNode>& stacks, const StackNode& node);
    void catch_up(const std::vector<StackNode>& stacks);

    std::vector<StackId> slots_ = std::vector<StackId>(1024);
    size_t used_ = 0;
    size_t indexed_ = 1;
};

}  // namespace kprof
