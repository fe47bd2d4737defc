#include "binary/finder.hpp"

#include <elfutils/libdwelf.h>

#include <filesystem>
#include <set>

#include "base/text.hpp"
#include "binary/debuginfod.hpp"

namespace kprof::binary {
namespace {

/// Empty if the file has what is needed.
std::string lack_of(const ElfFile& file, Need need) {
    switch (need) {
        case Need::code:
            return file.has_code() ? "" : "it has no code";
        case Need::symbols:
            return file.has_symbol_table() ? "" : "it has no symbol table";
        case Need::dwarf:
            return file.has_dwarf() ? "" : "it has no debug information";
        case Need::anything:
            break;
    }
    return "";
}

std::string mismatch_of(const ElfFile& file, const Wanted& wanted) {
    if (wanted.build_id.empty()) return "its content differs from what was recorded";
    return fmt::format("its build-id is {}, not {}", file.build_id().empty() ? "missing" : file.build_id(),
                       wanted.build_id);
}

}  // namespace

bool same_build_id(std::string_view a, std::string_view b) {
    constexpr size_t longest = 40;
    if (a.size() > b.size()) std::swap(a, b);
    if (a.empty() || !b.starts_with(a)) return false;
    return a.size() == longest || b.find_first_not_of('0', a.size()) == std::string_view::npos;
}

bool Wanted::matches(const ElfFile& file) const {
    if (!build_id.empty()) return same_build_id(build_id, file.build_id());
    return !content_hash.empty() && file.build_id().empty() && file.content_hash() == content_hash;
}

std::vector<std::string> Finder::in_search_folders(const std::vector<std::string>& names) {
    namespace fs = std::filesystem;
    if (!folder_index_) {
        folder_index_.emplace();
        for (const std::string& folder : options_.folders) {
            std::error_code error;
            for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error),
                 end;
                 !error && entry != end; entry.increment(error)) {
                folder_index_->emplace(entry->path().filename(), entry->path());
            }
        }
    }
    std::vector<std::string> paths;
    for (const std::string& name : names) {
        for (auto [entry, end] = folder_index_->equal_range(name); entry != end; ++entry)
            paths.push_back(entry->second);
    }
    return paths;
}

std::vector<std::string> Finder::standard_places(const Wanted& wanted, Need need, const std::string& link) const {
    std::vector<std::string> places;
    if (wanted.build_id.size() > 2) {
        const std::string stem =
            fmt::format("/.build-id/{}/{}", wanted.build_id.substr(0, 2), wanted.build_id.substr(2));
        places.push_back(need == Need::code ? "/usr/lib" + stem : options_.debug_root + stem + ".debug");
    }
    for (const std::string& path : wanted.paths) {
        places.push_back(path);
        if (need == Need::code) continue;
        const std::string folder = folder_of(path);
        for (const std::string& beside : {folder, folder + "/.debug", options_.debug_root + folder}) {
            if (!link.empty()) places.push_back(fmt::format("{}/{}", beside, link));
        }
        places.insert(places.end(),
                      {path + ".debug", options_.debug_root + path, options_.debug_root + path + ".debug"});
    }
    std::vector<std::string> rooted;
    for (const std::string& root : {wanted.root, options_.symfs}) {
        for (const std::string& place : places) {
            if (!root.empty()) rooted.push_back(root + place);
        }
    }
    rooted.insert(rooted.end(), places.begin(), places.end());
    return rooted;
}

void Finder::note(Attempt attempt) {
    const auto same = [&](const Attempt& known) { return known.path == attempt.path && known.image == attempt.image; };
    const auto known = std::find_if(attempts_.begin(), attempts_.end(), same);
    if (known == attempts_.end()) {
        attempts_.push_back(std::move(attempt));
    } else if (attempt.outcome == Attempt::Outcome::used) {
        *known = std::move(attempt);
    }
}

std::shared_ptr<ElfFile> Finder::find(const Wanted& wanted, Need need, const ElfFile* code) {
    if (wanted.build_id.empty() && wanted.content_hash.empty()) return nullptr;
    GElf_Word link_crc = 0;
    const char* link_name = code != nullptr ? dwelf_elf_gnu_debuglink(code->handle(), &link_crc) : nullptr;
    const std::string link(link_name != nullptr ? base_name(link_name) : "");

    const auto accept = [&](const ElfFile& file, bool in_search_folder) {
        const bool linked =
            wanted.build_id.empty() && !link.empty() && base_name(file.path()) == link && file.crc32() == link_crc;
        if (!linked && !wanted.matches(file)) {
            note(
                {wanted.name, file.path(), Attempt::Outcome::other_build, mismatch_of(file, wanted), in_search_folder});
            return false;
        }
        const std::string lack = lack_of(file, need);
        note({wanted.name, file.path(), lack.empty() ? Attempt::Outcome::used : Attempt::Outcome::lacking, lack,
              in_search_folder});
        return lack.empty();
    };
    for (const auto& file : offered_) {
        if (wanted.matches(*file) && accept(*file, false)) return file;
    }

    std::vector<std::string> names = wanted.file_names;
    for (const std::string& name : wanted.file_names) names.insert(names.end(), {name + ".debug", name + ".dbg"});
    if (!link.empty()) names.push_back(link);
    if (wanted.build_id.size() > 2) names.push_back(wanted.build_id.substr(2) + ".debug");
    std::vector<std::string> paths = in_search_folders(names);
    const size_t searched = paths.size();
    for (std::string& place : standard_places(wanted, need, link)) paths.push_back(std::move(place));

    std::set<std::string> tried;
    for (size_t i = 0; i < paths.size(); ++i) {
        auto file = tried.insert(paths[i]).second ? ElfFile::open(paths[i], options_.access) : nullptr;
        if (file && accept(*file, i < searched)) return file;
    }
    auto fetched = options_.debuginfod
                       ? ElfFile::open(fetch_from_debuginfod(wanted.build_id, need == Need::code), options_.access)
                       : nullptr;
    return fetched && accept(*fetched, false) ? fetched : nullptr;
}

}  // namespace kprof::binary
