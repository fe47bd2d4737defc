#include "probes/matching.hpp"

#include <elf.h>

#include "base/clock.hpp"
#include "base/environment.hpp"
#include "base/text.hpp"
#include "binary/demangle.hpp"
#include "binary/finder.hpp"
#include "events/sysfs_events.hpp"
#include "kernel/kallsyms.hpp"
#include "kernel/modules.hpp"
#include "probes/exits.hpp"
#include "probes/kernel_exits.hpp"

namespace kprof::probes {
namespace {

using binary::Extent;
using binary::SymbolTable;

/// The file is empty for the kernel. Two colons are part of a C++ name.
std::pair<std::string, std::string> split_pattern(const std::string& pattern) {
    const size_t colon = pattern.find(':');
    if (colon == std::string::npos || pattern.compare(colon, 2, "::") == 0) return {"", pattern};
    return {pattern.substr(0, colon), pattern.substr(colon + 1)};
}

FileVersion version_of(const std::string& path) {
    struct stat status {};
    stat(path.c_str(), &status);
    return {status.st_ino, nanoseconds(status.st_mtim)};
}

std::string locate(const std::string& name, const std::string& start) {
    const auto whole = [&start](const std::string& path) { return path.starts_with('/') ? path : start + path; };
    if (open_regular(whole(name))) return whole(name);
    const std::string reason = describe_errno();
    const std::string folders =
        environment("PATH") + ':' + environment("LD_LIBRARY_PATH") +
        ":/usr/local/lib:/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/usr/lib64:/usr/lib";
    for (const std::string_view folder : split(contains(name, "/") ? std::string_view() : folders, ':')) {
        if (std::string path = whole(fmt::format("{}/{}", folder, name)); open_regular(path)) return path;
    }
    fail("--time-calls cannot open {}: {}", name, reason);
}

std::unique_ptr<binary::Binary> open_program(const std::string& path) {
    const auto code = binary::ElfFile::open(path);
    if (!code || !code->has_code() || code->is_relocatable())
        fail("--time-calls: {} is no program or library{}", path,
             code && code->is_relocatable() ? "; a module's functions go without FILE:" : "");
    const binary::Wanted wanted{
        std::string(base_name(path)), code->build_id(), code->build_id().empty() ? code->content_hash() : "", {path}};
    return std::make_unique<binary::Binary>(
        code, code->may_have_debug_file() ? binary::Finder({}).find(wanted, binary::Need::symbols, code) : nullptr);
}

/// Pieces of a function are entered by a jump, or from that function alone, and padding not at all.
bool is_whole_function(std::string_view name) {
    return !contains(name, ".cold") && !name.starts_with("__pfx_") && !name.starts_with("__cfi_");
}

bool fits(const std::string& glob, std::string_view linkers_name) {
    const std::string name(binary::without_version(linkers_name));
    std::vector<std::string> spellings = binary::spellings(name);
    if (const std::string origin = binary::without_clone_suffix(name); origin != name && !contains(name, ".part.")) {
        for (std::string& spelling : binary::spellings(origin)) spellings.push_back(std::move(spelling));
    }
    return std::any_of(spellings.begin(), spellings.end(),
                       [&glob](const std::string& each) { return glob_match(glob, each); });
}

bool is_chosen_at_load(const SymbolTable& symbols, const Extent& function) {
    const auto aliases = symbols.aliases_at(function.start);
    return std::any_of(aliases.begin(), aliases.end(), [](const auto& alias) { return alias.type == STT_GNU_IFUNC; });
}

class Matcher {
public:
    explicit Matcher(const SystemRoots& roots) : roots_(roots) {}

    void add(const std::string& pattern, const std::string& folder) {
        const auto [name, globs] = split_pattern(pattern);
        const std::string path = name.empty() ? "" : locate(name, folder);
        Place& place = places_[path];
        if (place.tables.empty()) path.empty() ? open_kernel(place) : open_file(place, path);
        if (split_list(globs).empty()) fail("--time-calls '{}' has no glob", pattern);
        for (const std::string& glob : split_list(globs)) {
            if (!add_matches(place, glob)) reject(place, name, glob);
        }
    }

    Sites finish(const std::vector<std::string>& patterns) {
        size_t count = 0;
        for (const auto& [path, place] : places_) count += place.matches.size();
        if (count > most_functions)
            fail("--time-calls '{}' matches {} functions, and the limit is {}; narrow it", join(patterns, "' '"), count,
                 most_functions);
        const kernel::Memory memory(roots_.proc);
        Sites found{.getppid = sites_of_getppid(memory)};
        for (const auto& [path, place] : places_) {
            if (!path.empty()) found.files[path] = place.version;
            for (const auto& [start, function] : place.matches) {
                if (path.empty()) {
                    add_kernel_function(found, function, memory, place.tables.front());
                } else if (is_chosen_at_load(place.tables.front(), function)) {
                    found
                        .left_out
                            ["such a function only chooses a variant when the program starts; name the one that `kprof "
                             "report` shows"]
                        .emplace_back(function.name);
                } else {
                    add_user_function(found, *place.binary, function);
                }
            }
        }
        if (found.functions.empty()) fail("{}", join(found.warnings().sentences(), "\n"));
        if (found.sites.size() > most_sites)
            fail("--time-calls would take {} probes for its {} functions, and the limit is {}; narrow it",
                 found.sites.size(), count, most_sites);
        return found;
    }

private:
    struct Place {
        FileVersion version;
        std::unique_ptr<binary::Binary> binary;
        std::vector<SymbolTable> tables;
        std::map<u64, Extent> matches;
    };

    void open_kernel(Place& place) {
        if (!events::pmu_type(roots_, "kprobe"))
            fail(
                "this kernel has no kprobes, so its functions can't be timed; those of a program are given as "
                "FILE:GLOB");
        kallsyms_ = kernel::KallsymsReader(roots_.proc).take();
        if (!kallsyms_) fail("--time-calls needs the kernel's addresses; run `sudo sysctl kernel.kptr_restrict=1`");
        place.tables = {kallsyms_->core()};
        for (const kernel::LoadedModule& module : kernel::list_modules(roots_))
            place.tables.push_back(kallsyms_->module(module.name));
    }

    static void open_file(Place& place, const std::string& path) {
        place.version = version_of(path);
        place.binary = open_program(path);
        place.tables = {place.binary->symbols()};
    }

    static bool add_matches(Place& place, const std::string& glob) {
        bool has_any = false;
        for (const SymbolTable& symbols : place.tables) {
            for (const Extent& function : symbols.all()) {
                const auto aliases = symbols.aliases_at(function.start);
                const auto alias_fits = [&glob](const SymbolTable::Candidate& alias) { return fits(glob, alias.name); };
                if (!is_whole_function(function.name) ||
                    !(fits(glob, function.name) || std::any_of(aliases.begin(), aliases.end(), alias_fits)))
                    continue;
                place.matches.emplace(function.start, function);
                has_any = true;
            }
        }
        return has_any;
    }

    [[noreturn]] static void reject(const Place& place, const std::string& file, const std::string& glob) {
        std::vector<std::string> known;
        for (const SymbolTable& symbols : place.tables) {
            for (const Extent& function : symbols.all())
                known.push_back(binary::shorten(binary::demangle(std::string(function.name))));
        }
        const std::string nearest = suggest(glob, known);
        fail("--time-calls '{}' matches no function of {}{}", glob,
             file.empty() ? "the kernel or a loaded module" : file,
             !nearest.empty() ? nearest
             : file.empty()   ? "; those of a program are given as FILE:GLOB"
                              : "; it may be inlined, or the file stripped");
    }

    [[nodiscard]] std::shared_ptr<const Sites> sites_of_getppid(const kernel::Memory& memory) const {
        const auto sites = std::make_shared<Sites>();
        const auto all = kallsyms_ ? kallsyms_->core().all() : std::span<const Extent>();
        const auto found = std::find_if(all.begin(), all.end(), [](const Extent& function) {
            return function.name.ends_with("_sys_getppid") && is_whole_function(function.name);
        });
        if (found != all.end()) add_kernel_function(*sites, *found, memory, kallsyms_.value().core());
        return sites;
    }

    const SystemRoots& roots_;
    std::optional<kernel::Kallsyms> kallsyms_;
    /// By path, with the kernel under "".
    std::map<std::string, Place> places_;
};

}  // namespace

Sites find_sites(const std::vector<std::string>& patterns, const std::string& folder, const SystemRoots& roots) {
    Matcher matcher(roots);
    for (const std::string& pattern : patterns) matcher.add(pattern, folder);
    return matcher.finish(patterns);
}

std::vector<std::string> changed_files(const Sites& sites) {
    std::vector<std::string> paths;
    for (const auto& [path, version] : sites.files) {
        if (version_of(path) != version) paths.push_back(path);
    }
    return paths;
}

}  // namespace kprof::probes
