#pragma once

#include "inputs/loaded_profile.hpp"
#include "symbolize/sources.hpp"
#include "tui/scene.hpp"

namespace kprof::tui {

/// Weight over time.
struct Chart {
    analysis::TimeAxis axis;
    std::vector<double> weights;
};

/// What the browser puts its queries to.
class Source {
public:
    /// How to name the same input on a command line.
    struct Spelling {
        /// None while it is in no file.
        std::vector<std::string> traces;
        /// Those that reading it takes.
        std::vector<std::string> options;
        std::vector<std::string> judging;
    };

    virtual ~Source() = default;

    Spelling spelling;
    symbolize::Sources::Map source_map;

    /// No earlier scene may be left.
    virtual std::unique_ptr<Scene> scene(const analysis::Query& query) = 0;
    /// The one whose code is annotated.
    virtual inputs::LoadedProfile& loaded() = 0;
    [[nodiscard]] virtual std::vector<View> views() const = 0;

    /// Of the latest scene, whatever its window. Null if there are no times.
    virtual const Chart* chart(const Window& /*shown*/, size_t /*columns*/) { return nullptr; }
    /// The samples of the latest scene, as a trace.
    virtual void save(const std::string& path) = 0;

    /// They are kept, since reading debug information takes long.
    symbolize::Lines& lines() {
        if (!lines_) lines_ = std::make_unique<symbolize::Lines>(loaded().profile(), loaded().files(), true);
        return *lines_;
    }

private:
    std::unique_ptr<symbolize::Lines> lines_;
};

}  // namespace kprof::tui
