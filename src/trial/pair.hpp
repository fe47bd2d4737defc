#pragma once

#include <functional>
#include <memory>

#include "diff/comparison.hpp"
#include "inputs/loaded_profile.hpp"
#include "trial/settings.hpp"

namespace kprof::trial {

using diff::Sides;

/// An old and a new profile, named and selected from, ready to be compared.
class Pair {
public:
    /// `read` is called for both sides at once. `names` are for errors.
    Pair(const std::function<Profile(size_t side)>& read, Sides<std::string> names, Settings settings);

    [[nodiscard]] inputs::LoadedProfile& loaded(size_t side) const { return *loaded_[side]; }
    [[nodiscard]] Sides<const analysis::Selection*> selections() const { return {&costs_[0], &costs_[1]}; }
    /// Each says which side it is of.
    [[nodiscard]] Diagnostics warnings() const;

    /// Takes the place of the selections so far, unless it throws.
    void select(const std::string& event, const analysis::Filter& filter);

    /// `look` is as in the options of a comparison.
    [[nodiscard]] diff::Comparison compare(std::optional<unsigned> look = std::nullopt) const;

private:
    void settle_frames(const Sides<Profile>& profiles);
    void select_waits();

    Sides<std::string> names_;
    Settings settings_;
    Diagnostics own_warnings_;
    Sides<std::unique_ptr<inputs::LoadedProfile>> loaded_;
    /// One for each side. There are no waits unless both sides have them.
    std::vector<analysis::Selection> costs_;
    std::vector<analysis::Selection> waits_;
};

}  // namespace kprof::trial
