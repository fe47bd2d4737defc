#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "symbolize/lines.hpp"

namespace kprof::symbolize {

/// Source files, checked against the binary that was built from them.
class Sources {
public:
    /// Old and new beginnings of paths.
    using Map = std::vector<std::pair<std::string, std::string>>;

    Sources(const Profile& profile, ImageFiles& files, Lines& lines, Map map)
        : profile_(profile), files_(files), lines_(lines), map_(std::move(map)) {}

    /// Reads a file that the image's DWARF names, or that it is. `warn_of_gaps` tells of those that are missing or may
    /// have changed.
    void load(ImageId image, const std::string& path);
    /// The lines of a file that was loaded; none if it is missing.
    [[nodiscard]] const std::vector<std::string>& text(ImageId image, const std::string& path) const;
    void warn_of_gaps(Diagnostics& warnings) const;
    /// Whether `path` leads to one of the files that were loaded.
    [[nodiscard]] bool includes(const std::string& path) const;

private:
    /// Where the file may be, the likeliest first.
    [[nodiscard]] std::vector<std::string> candidates(const Image& image, const std::string& path) const;
    void check_python(ImageId image, const std::string& place, bool is_as_recorded,
                      const std::vector<std::string>& lines);

    const Profile& profile_;
    ImageFiles& files_;
    Lines& lines_;
    Map map_;
    std::map<std::pair<ImageId, std::string>, std::vector<std::string>> texts_;
    std::vector<std::pair<ImageId, std::string>> missing_;
    Diagnostics doubts_;
    std::set<std::pair<dev_t, ino_t>> loaded_;
};

}  // namespace kprof::symbolize
