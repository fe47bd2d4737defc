#pragma once

#include <span>
#include <vector>

#include "analysis/code_kinds.hpp"
#include "profile/stack_index.hpp"
#include "render/page_archive.hpp"

namespace kprof::render {

struct PageFunction {
    std::string label;
    std::string full_name;
    std::string image;
    /// As `frame_kind` gives it.
    std::string_view kind;
    analysis::CodeKind code_kind = analysis::CodeKind::unknown;
};

Json to_json(std::span<const PageFunction> functions);

/// For each context its label, and the kind of code that it counts as; null where that goes by the function.
Json contexts_json();

/// Which frames are in the stacks of the selections, whose tables must be the same. A page holds nothing of the others,
/// so what a filter left out isn't published with it.
std::vector<bool> frames_in(std::span<const analysis::Selection> selections);

/// A page's stacks. They are made of numbers that stand for functions or lines, so those that differ only in their
/// addresses are one. Stack 0 is the root, and a stack's caller comes before it.
class PageStacks {
public:
    /// Returns the stack of each sample. `numbers` has that of each of the profile's frames.
    std::vector<u32> add(const analysis::Selection& selection, std::span<const u32> numbers);

    /// Each has such a number in place of a frame.
    [[nodiscard]] std::span<const StackNode> nodes() const { return nodes_; }
    [[nodiscard]] Json to_json(PageArchive& archive) const;

private:
    u32 stack_of(u32 caller, u32 leaf) { return index_.intern(nodes_, {caller, leaf}); }

    std::vector<StackNode> nodes_{1};
    StackIndex index_;
};

}  // namespace kprof::render
