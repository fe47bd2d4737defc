#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/system_roots.hpp"
#include "binary/finder.hpp"
#include "binary/symbol_table.hpp"

namespace kprof::kernel {

/// A line of /proc/modules, with what sysfs adds.
struct LoadedModule {
    std::string name;
    RuntimeAddress base;
    u64 size = 0;
    /// Its init function hasn't returned.
    bool loading = false;
    bool unloading = false;
    /// Tells one loading of a module from the next.
    u64 instance = 0;
    std::string build_id;
    bool out_of_tree = false;

    /// The code sections, which only root may read.
    std::map<std::string, RuntimeAddress> sections;
};

std::vector<LoadedModule> list_modules(const SystemRoots& roots);
/// Fills in the build-id and the sections.
void inspect_module(LoadedModule& module, const SystemRoots& roots);

/// On AArch64 the kernel adds code to a module, by way of which it calls what is far away. That has no symbols, and
/// would pass for the end of the last function, so these name it after its sections.
std::vector<binary::SymbolTable::Candidate> veneers_of(const LoadedModule& module);
constexpr std::string_view veneers_name = ".plt";

/// "xfs.ko" for "/lib/modules/…/xfs.ko.xz" and for "[xfs]". The kernel spells every '-' as '_'.
std::string module_image_name(std::string_view path);

/// Where the module of that image name may be, in a search folder or in the usual trees for `release`.
binary::Wanted wanted_module(const std::string& image_name, const std::string& build_id, const std::string& release,
                             const binary::SearchOptions& options);

}  // namespace kprof::kernel
