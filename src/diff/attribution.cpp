#include "diff/attribution.hpp"

#include <algorithm>

namespace kprof::diff {

namespace {

/// The kernel is one program with its modules.
bool are_of_one_program(const Matching::Function& a, const Matching::Function& b) {
    return a.image == b.image || (a.space != b.space && a.space != Space::user && b.space != Space::user);
}

}  // namespace

Attribution::Attribution(const Sides<const Selection*>& sides, const Matching& matching,
                         const Observations& observations)
    : sides_(sides), matching_(matching), observations_(observations) {
    // In folded input the outermost frame may be only the command.
    const auto is_deep = [](const Selection* side) {
        const std::vector<StackNode>& stacks = side->profile().stacks;
        return std::any_of(side->samples.begin(), side->samples.end(), [&](const Sample* sample) {
            return stacks[stacks[sample->stack].caller].caller != empty_stack;
        });
    };
    has_stacks_ = is_deep(sides[0]) && is_deep(sides[1]);
}

std::map<u32, double> Attribution::beneath(u32 function, size_t side) const {
    const Profile& profile = sides_[side]->profile();
    std::vector<bool> inside(profile.stacks.size());
    for (StackId id = 1; id < inside.size(); ++id)
        inside[id] = inside[profile.stacks[id].caller] || matching_.position_of(side, profile, id) == function;
    std::map<u32, double> costs;
    for (const Sample* sample : sides_[side]->samples) {
        if (inside[sample->stack])
            costs[matching_.position_of(side, profile, sample->stack)] += sample->weight / runs(side);
    }
    return costs;
}

std::map<u32, double> Attribution::by_caller(u32 function, size_t side) const {
    std::vector<u32> callers;
    const Profile& profile = sides_[side]->profile();
    std::map<u32, double> costs;
    for (const Sample* sample : sides_[side]->samples) {
        if (matching_.position_of(side, profile, sample->stack) != function) continue;
        callers.clear();
        for (StackId stack = sample->stack; (stack = profile.stacks[stack].caller) != empty_stack;)
            callers.push_back(matching_.position_of(side, profile, stack));
        std::sort(callers.begin(), callers.end());
        callers.erase(std::unique(callers.begin(), callers.end()), callers.end());
        for (const u32 caller : callers) costs[caller] += sample->weight / runs(side);
    }
    return costs;
}

std::vector<bool> Attribution::old_callers(u32 function) const {
    const Profile& profile = sides_[0]->profile();
    std::vector<bool> callers(matching_.functions.size());
    std::vector<bool> above(profile.stacks.size());
    // A caller comes before its callees.
    for (auto id = static_cast<StackId>(above.size()); id-- > 1;) {
        const u32 position = matching_.position_of(0, profile, id);
        if (above[id]) callers[position] = true;
        if (above[id] || position == function) above[profile.stacks[id].caller] = true;
    }
    return callers;
}

std::map<u32, double> Attribution::donors(u32 function, const std::vector<bool>& shrank) const {
    const Matching::Function& own = matching_.functions[function];
    std::map<u32, double> found;
    const auto offer = [&](u32 donor, double most) {
        const double amount = std::min(most, loss(donor));
        if (donor != function && amount > 0) found[donor] = std::max(found[donor], amount);
    };
    // Inlined: what used to run beneath it has all but gone from there.
    Sides<std::map<u32, double>> below{beneath(function, 0), beneath(function, 1)};
    for (const auto& [callee, before] : below[0]) {
        if (below[1][callee] <= 0.05 * before) offer(callee, before);
    }
    // Outlined: a function that it never used to run beneath has got cheaper.
    Sides<std::map<u32, double>> above{by_caller(function, 0), by_caller(function, 1)};
    for (const auto& [caller, after] : above[1]) {
        if (above[0][caller] <= 0.05 * after && shrank[caller]) offer(caller, after);
    }
    // Renamed, or there are no stacks to tell more: a function of the same program has gone.
    for (u32 other = 0; other < matching_.functions.size() && (is_absent(function, 0) || !has_stacks_); ++other) {
        if (shrank[other] && is_absent(other, 1) && are_of_one_program(matching_.functions[other], own))
            offer(other, cost(other, 0));
    }
    // Linked elsewhere: into a library or a module, or out of one.
    for (u32 other = 0; other < matching_.functions.size() && own.symbol != unknown_name; ++other) {
        const Matching::Function& namesake = matching_.functions[other];
        if (namesake.symbol == own.symbol && (namesake.space == Space::user) == (own.space == Space::user) &&
            (shrank[other] || is_absent(other, 1)))
            offer(other, cost(other, 0));
    }
    return found;
}

std::vector<u32> Attribution::growth_path(u32 function) const {
    struct Cursor {
        size_t side = 0;
        StackId stack = empty_stack;
        double growth = 0;
    };
    const auto position = [this](const Cursor& cursor) {
        return matching_.position_of(cursor.side, sides_[cursor.side]->profile(), cursor.stack);
    };
    std::vector<Cursor> cursors;
    for (size_t side = 0; side < 2; ++side) {
        const double scale = (side == 0 ? -1.0 : 1.0) / runs(side);
        for (const Sample* sample : sides_[side]->samples)
            cursors.push_back({side, sample->stack, sample->weight * scale});
    }
    std::vector<u32> path{function};
    const double least = -loss(function) / 3;
    while (true) {
        std::erase_if(cursors, [&](const Cursor& cursor) {
            return cursor.stack == empty_stack || position(cursor) != path.back();
        });
        std::map<u32, double> growth;
        for (Cursor& cursor : cursors) {
            while (cursor.stack != empty_stack && position(cursor) == path.back())
                cursor.stack = sides_[cursor.side]->profile().stacks[cursor.stack].caller;
            if (cursor.stack != empty_stack) growth[position(cursor)] += cursor.growth;
        }
        const auto most = std::max_element(growth.begin(), growth.end(),
                                           [](const auto& a, const auto& b) { return a.second < b.second; });
        if (most == growth.end() || most->second < least) return {path.rbegin(), path.rend()};
        path.push_back(most->first);
    }
}

}  // namespace kprof::diff
