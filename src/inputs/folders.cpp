#include "inputs/folders.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/output_file.hpp"
#include "base/text.hpp"
#include "formats/load.hpp"
#include "parts/names.hpp"

namespace kprof::inputs {

bool is_folder_of_traces(const std::string& name) { return is_folder(name) && !formats::is_perf_folder(name); }

std::vector<std::string> traces_in(const std::string& folder, Diagnostics& warnings) {
    if (access(folder.c_str(), R_OK | X_OK) != 0) fail("cannot read {}: {}", folder, describe_errno());
    const std::vector<std::string> names = list_folder(folder);
    const auto is_of_recorder = [](const std::string& name) {
        return parts::is_part(name) || parts::is_open_part(name);
    };
    const bool has_parts = std::any_of(names.begin(), names.end(), is_of_recorder);
    std::vector<std::string> paths;
    std::vector<std::string> others;
    bool is_growing = false;
    for (const std::string& name : names) {
        std::string path = fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
        if (name.starts_with('.') || name.ends_with(".old") || is_folder_of_traces(path)) continue;
        // What --on-rotate has made of the parts would count twice.
        if (has_parts && !is_of_recorder(name)) {
            others.push_back(name);
        } else if (parts::is_open_part(name) && is_being_written(open_regular(path))) {
            is_growing = true;
        } else {
            paths.push_back(std::move(path));
        }
    }
    if (paths.empty())
        fail("the folder {} has no traces{}", folder, is_growing ? " yet: its first part is still being recorded" : "");
    if (is_growing) warnings.add("the part that is still being recorded is left out", "name its file to read it");
    if (!others.empty())
        warnings.add(fmt::format("only the parts in {} are read, and not {}{}", folder, others.front(),
                                 others.size() > 1 ? fmt::format(" or {} more", others.size() - 1) : ""));
    return paths;
}

bool has_been_deleted(const std::string& path, Diagnostics& warnings) {
    if (!parts::is_part(base_name(path)) || access(path.c_str(), F_OK) == 0) return false;
    warnings.add("a part was deleted before it could be read, and is left out");
    return true;
}

}  // namespace kprof::inputs
