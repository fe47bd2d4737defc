#pragma once

#include <map>
#include <memory>
#include <set>

#include "base/hash_map.hpp"
#include "binary/debug_info.hpp"
#include "symbolize/image_files.hpp"

namespace kprof::symbolize {

/// Source lines for the addresses of a profile's images, each looked up once.
class Lines {
public:
    Lines(const Profile& profile, ImageFiles& files, bool inlines)
        : profile_(profile), files_(files), inlines_(inlines) {}

    /// Null if the image has none that can be used; `warn_of_gaps` then says why.
    binary::DebugInfo* debug_info(ImageId image);
    /// Innermost first; empty if unknown. Valid until the next call.
    const std::vector<binary::SourcePlace>& at(ImageId image, std::optional<LinkAddress> address);
    const std::vector<binary::SourcePlace>& of_frame(FrameId frame);

    /// Tells of the images that had no lines, and what would supply them; of all, unless `only` names some.
    void warn_of_gaps(Diagnostics& warnings, const std::set<ImageId>& only = {}) const;

private:
    struct Entry {
        std::unique_ptr<binary::DebugInfo> info;
        Diagnostic problem;
    };

    const Profile& profile_;
    ImageFiles& files_;
    bool inlines_;
    std::map<ImageId, Entry> images_;
    WordPairMap<std::vector<binary::SourcePlace>> places_;
};

/// Gives a file and line to the innermost frame of each sample, or to every frame.
void add_lines(Profile& profile, ImageFiles& files, bool callers_too);

/// Gives each inlined call a frame of its own, and every frame a file and line.
void expand_inlines(Profile& profile, ImageFiles& files);

/// Makes the kernel's addresses those of its vmlinux, if there is one. Nothing can be looked up afterwards.
void use_link_addresses(Profile& profile, ImageFiles& files);

}  // namespace kprof::symbolize
