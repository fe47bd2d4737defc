#pragma once

#include "analysis/query.hpp"
#include "base/hash_map.hpp"

namespace kprof::analysis {

/// Finds the function that a wait is charged to, since the innermost one is always the scheduler's.
class Waiters {
public:
    /// `interpreter` tells, by function, those of Python's interpreter.
    Waiters(const FunctionNames& names, Waits which, std::vector<bool> interpreter);

    /// The outer part of the stack that ends in that function.
    StackId part_of(StackId stack, WaitCause cause);

private:
    /// The innermost frame of the highest rank is taken.
    enum class Rank : u8 { unranked, mark, scheduler, kernel, c_library, library, own };

    Rank rank_of(StackId stack);
    Rank judge(FunctionId function) const;
    StackId choose(StackId stack, Rank enough);

    const FunctionNames& names_;
    const Profile& profile_;
    Waits which_;
    std::vector<bool> interpreter_;
    std::vector<Rank> ranks_;
    WordMap<StackId> parts_;
};

}  // namespace kprof::analysis
