#pragma once

#include "tui/source.hpp"

namespace kprof::tui {

class ProfileSource : public Source {
public:
    /// The profile must have been read with its times and without a window.
    ProfileSource(std::unique_ptr<inputs::LoadedProfile> loaded, bool by_cpu, Diagnostics warnings = {});

    /// See LoadedProfile. No scene may be left.
    void replace(Profile later);

    std::unique_ptr<Scene> scene(const analysis::Query& query) override;
    inputs::LoadedProfile& loaded() override { return *loaded_; }
    [[nodiscard]] std::vector<View> views() const override;
    const Chart* chart(const Window& shown, size_t columns) override;
    void save(const std::string& path) override;

private:
    std::unique_ptr<inputs::LoadedProfile> loaded_;
    bool by_cpu_;
    Diagnostics warnings_;
    Moments moments_;

    /// The latest query without its window, as it would be typed, and what is kept for as long as that stays.
    std::vector<std::string> words_;
    std::unique_ptr<analysis::Sieve> sieve_;
    std::optional<std::vector<bool>> taken_;

    std::optional<Chart> chart_;
    /// The sums that it is of.
    std::vector<bool> charted_;

    std::optional<Window> window_;
    std::vector<Sample> sums_in_window_;
};

}  // namespace kprof::tui
