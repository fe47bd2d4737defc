#include "kernel/modules.hpp"

#include <filesystem>

#include "base/text.hpp"

namespace kprof::kernel {

std::vector<LoadedModule> list_modules(const SystemRoots& roots) {
    std::vector<LoadedModule> modules;
    const std::string listing = read_file(roots.proc + "/modules").value_or("");
    for (const std::string_view line : split(listing, '\n')) {
        const auto fields = split(line, ' ');
        if (fields.size() < 6) continue;
        LoadedModule module{std::string(fields[0]),
                            {parse_unsigned(fields[5], 16).value_or(0)},
                            parse_unsigned(fields[1]).value_or(0),
                            fields[4] == "Loading",
                            fields[4] == "Unloading"};
        // The notes are the last thing to appear in sysfs.
        struct stat status {};
        if (stat(fmt::format("{}/module/{}/notes", roots.sys, module.name).c_str(), &status) == 0)
            module.instance = status.st_ino;
        if (module.base.value != 0) modules.push_back(std::move(module));
    }
    return modules;
}

void inspect_module(LoadedModule& module, const SystemRoots& roots) {
    const std::string folder = roots.sys + "/module/" + module.name;
    module.build_id = binary::build_id_in_notes(read_file(folder + "/notes/.note.gnu.build-id").value_or(""));
    module.out_of_tree = contains(read_line(folder + "/taint"), "O");
    for (const std::string& name : list_folder(folder + "/sections")) {
        if ((!contains(name, ".text") && name != veneers_name) || name.starts_with(".rela")) continue;
        const u64 address = parse_unsigned(read_line(fmt::format("{}/sections/{}", folder, name)), 16).value_or(0);
        if (address != 0) module.sections[name] = {address};
    }
}

std::vector<binary::SymbolTable::Candidate> veneers_of(const LoadedModule& module) {
    std::vector<binary::SymbolTable::Candidate> found;
    for (const std::string_view name : {veneers_name, std::string_view(".text.ftrace_trampoline")}) {
        const auto section = module.sections.find(std::string(name));
        if (section != module.sections.end()) found.push_back({.name = name, .start = section->second.value});
    }
    return found;
}

std::string module_image_name(std::string_view path) {
    std::string name(base_name(path));
    if (name.starts_with('[') && name.ends_with(']')) name = name.substr(1, name.size() - 2);
    name = name.substr(0, name.find(".ko"));
    std::replace(name.begin(), name.end(), '-', '_');
    return name + ".ko";
}

binary::Wanted wanted_module(const std::string& image_name, const std::string& build_id, const std::string& release,
                             const binary::SearchOptions& options) {
    namespace fs = std::filesystem;
    binary::Wanted wanted{.name = image_name, .build_id = build_id};
    const auto search = [&](const std::string& tree, const auto& found) {
        std::error_code error;
        for (fs::recursive_directory_iterator entry(tree, fs::directory_options::skip_permission_denied, error), end;
             !error && entry != end; entry.increment(error)) {
            const std::string& path = entry->path().native();
            if (contains(base_name(path), ".ko") && module_image_name(path) == image_name) found(path);
        }
    };
    for (const std::string& folder : options.folders)
        search(folder, [&](const std::string& path) { wanted.file_names.emplace_back(base_name(path)); });
    if (release.empty() || contains(release, "/") || release.starts_with('.')) return wanted;
    for (const std::string& tree : {options.debug_root + "/lib/modules/", options.debug_root + "/usr/lib/modules/",
                                    std::string("/lib/modules/")}) {
        search(tree + release, [&](const std::string& path) { wanted.paths.push_back(path); });
        if (options.symfs.empty()) continue;
        search(fmt::format("{}{}{}", options.symfs, tree, release),
               [&](const std::string& path) { wanted.paths.push_back(path.substr(options.symfs.size())); });
    }
    return wanted;
}

}  // namespace kprof::kernel
