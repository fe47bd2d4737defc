#pragma once

#include "tui/scene.hpp"

namespace kprof::tui {

/// The places of a search's matches in the tree, to be gone through from the heaviest on, however thin they are.
class TreeSearch {
public:
    TreeSearch(Scene& scene, const std::string& text);

    [[nodiscard]] bool matches(u32 function) const { return !matches_.empty() && matches_[function]; }
    /// The keys of the functions from the root to the next one or the one before; empty if there is none.
    std::vector<u64> advance(bool forwards);
    /// Empty without a search.
    [[nodiscard]] std::string summary() const;

private:
    Scene& scene_;
    std::vector<bool> matches_;
    std::vector<analysis::CallForest::Occurrence> occurrences_;
    std::optional<size_t> position_;
};

}  // namespace kprof::tui
