#pragma once

#include "render/page_stacks.hpp"
#include "symbolize/sources.hpp"

namespace kprof::render {

/// The source lines that are in a page's stacks, with a little of the text around each.
class PageSources {
public:
    /// What can't be found is added to `warnings`.
    PageSources(std::span<const analysis::Selection> selections, symbolize::ImageFiles& files,
                const symbolize::Sources::Map& map, Diagnostics& warnings);

    /// For each frame, the number of its site: one line of one function.
    [[nodiscard]] std::span<const u32> sites() const { return site_of_frame_; }
    /// `functions` has the page's number for the function of each frame.
    [[nodiscard]] Json to_json(std::span<const u32> functions) const;

private:
    struct Site {
        /// Any of those that are there.
        FrameId frame = unknown_frame;
        /// 0 if unknown.
        u32 file = 0;
        u32 line = 0;
    };
    struct File {
        std::string path;
        std::map<u32, std::string> lines;
    };

    std::vector<u32> site_of_frame_;
    std::vector<Site> sites_;
    std::vector<File> files_{File{}};
};

}  // namespace kprof::render
