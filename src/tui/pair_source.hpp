#pragma once

#include "tui/comparison_scene.hpp"
#include "tui/source.hpp"

namespace kprof::tui {

/// An old and a new profile. Its runs were summed when they were read, so it has no times or threads.
class PairSource : public Source {
public:
    explicit PairSource(trial::Pair& pair) : pair_(pair) {}

    std::unique_ptr<Scene> scene(const analysis::Query& query) override {
        pair_.select(query.event, query.filter);
        return make_comparison_scene(pair_);
    }
    inputs::LoadedProfile& loaded() override { return pair_.loaded(1); }
    [[nodiscard]] std::vector<View> views() const override { return {View::functions, View::tree, View::flame}; }
    void save(const std::string& /*path*/) override { fail("a comparison is no trace; `kprof diff -o FILE` keeps it"); }

private:
    trial::Pair& pair_;
};

}  // namespace kprof::tui
