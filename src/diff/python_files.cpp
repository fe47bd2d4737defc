#include "diff/python_files.hpp"

#include <algorithm>
#include <optional>

namespace kprof::diff {
namespace {

/// The paths of each side that end in one way, and the images that have them.
using Paths = Sides<std::map<std::string, std::vector<ImageId>>>;

/// Nothing if it is all of the path already, or longer than any real one.
std::optional<std::string> longer_end(const std::string& path, const std::string& end) {
    constexpr long most_folders = 64;
    if (path.size() <= end.size() + 1 || std::count(end.begin(), end.end(), '/') >= most_folders) return std::nullopt;
    return path.substr(path.rfind('/', path.size() - end.size() - 2) + 1);
}

/// Lengthens the end for as long as a side has several files with it. Of the files that then find no partner, a single
/// one on each side is one that has moved.
void name_namesakes(const std::string& end, const Paths& paths, Sides<std::map<ImageId, std::string>>& names) {
    const auto name = [&names](const Paths& files, const std::string& given) {
        for (size_t side = 0; side < 2; ++side) {
            for (const auto& [path, images] : files[side]) {
                for (const ImageId image : images) names[side][image] = given;
            }
        }
    };
    name(paths, end);
    if (paths[0].size() <= 1 && paths[1].size() <= 1) return;
    std::map<std::string, Paths> groups;
    for (size_t side = 0; side < 2; ++side) {
        for (const auto& entry : paths[side]) {
            if (const auto longer = longer_end(entry.first, end)) groups[*longer][side].insert(entry);
        }
    }
    Paths unpaired;
    for (const auto& [longer, group] : groups) {
        name_namesakes(longer, group, names);
        for (size_t side = 0; side < 2; ++side) {
            if (group[1 - side].empty()) unpaired[side].insert(group[side].begin(), group[side].end());
        }
    }
    if (unpaired[0].size() == 1 && unpaired[1].size() == 1) name(unpaired, end);
}

}  // namespace

Sides<std::map<ImageId, std::string>> name_python_files(const Sides<const Profile*>& profiles) {
    std::map<std::string, Paths> by_file_name;
    for (size_t side = 0; side < 2; ++side) {
        const std::vector<Image>& images = profiles[side]->images;
        for (ImageId id = 0; id < images.size(); ++id) {
            if (images[id].kind == ImageKind::python)
                by_file_name[images[id].file_name()][side][images[id].path].push_back(id);
        }
    }
    Sides<std::map<ImageId, std::string>> names;
    for (const auto& [file_name, paths] : by_file_name) name_namesakes(file_name, paths, names);
    return names;
}

}  // namespace kprof::diff
