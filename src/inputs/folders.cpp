#include "inputs/folders.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/output_file.hpp"
#include "base/text.hpp"
#include "formats/load.hpp"
#include "inputs/part_reader.hpp"
#include "parts/names.hpp"

namespace kprof::inputs {

bool is_folder_of_traces(const std::string& name) { return is_folder(name) && !formats::is_perf_folder(name); }

std::vector<std::string> traces_in(const std::string& folder, Diagnostics& warnings) {
    if (access(folder.c_str(), R_OK | X_OK) != 0) fail("cannot read {}: {}", folder, describe_errno());
    const std::vector<std::string> names = list_folder(folder);
    const bool has_parts = std::any_of(names.begin(), names.end(), names_a_part);
    std::vector<std::string> paths;
    std::vector<std::string> others;
    bool is_growing = false;
    for (const std::string& name : names) {
        std::string path = fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
        if (name.starts_with('.') || name.ends_with(".old") || is_folder_of_traces(path)) continue;
        // What --on-rotate has made of the parts would count twice.
        if (has_parts && !names_a_part(name)) {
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

}  // namespace kprof::inputs
