#include "binary/finder.hpp"

#include <elfutils/libdwelf.h>

#include <filesystem>
#include <set>

#include "base/text.hpp"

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

std::string other_code(const ElfFile& file, const CodePrint& code, const std::map<u64, std::string>& functions) {
    const std::string reason = contradict_code(file, code);
    return reason.empty() ? contradict_names(file, functions) : reason;
}

bool is_open_already(const std::string& path, const ElfFile& file) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && status.st_ino == file.status().st_ino &&
           status.st_dev == file.status().st_dev;
}

}  // namespace

std::string Wanted::mismatch(const ElfFile& file) const {
    if (build_id.empty()) {
        const bool same = !content_hash.empty() && file.build_id().empty() && file.content_hash() == content_hash;
        return same ? "" : "its content differs from what was recorded";
    }
    if (!same_build_id(build_id, file.build_id()))
        return fmt::format("its build-id is {}, not {}", file.build_id().empty() ? "missing" : file.build_id(),
                           build_id);
    const std::string reason = other_code(file, code, functions);
    return reason.empty() ? "" : "it has the same build-id, but " + reason;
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

std::vector<std::pair<std::string, bool>> Finder::candidates(const Wanted& wanted, Need need, const std::string& link) {
    std::vector<std::string> names = wanted.file_names;
    for (const std::string& name : wanted.file_names) names.insert(names.end(), {name + ".debug", name + ".dbg"});
    if (!link.empty()) names.push_back(link);
    if (wanted.build_id.size() > 2) names.push_back(wanted.build_id.substr(2) + ".debug");
    const std::vector<std::string> searched = in_search_folders(names);
    const std::vector<std::string> standard = standard_places(wanted, need, link);
    std::vector<std::pair<std::string, bool>> paths;
    std::set<std::string> listed;
    // The file that ran is the best witness of where its code lies.
    for (const auto* list : need == Need::code ? std::array{&standard, &searched} : std::array{&searched, &standard}) {
        for (const std::string& path : *list) {
            if (listed.insert(path).second) paths.emplace_back(path, list == &searched);
        }
    }
    return paths;
}

std::shared_ptr<ElfFile> Finder::find(const Wanted& wanted, Need need, const std::shared_ptr<ElfFile>& code) {
    if (wanted.build_id.empty() && wanted.content_hash.empty()) return nullptr;
    GElf_Word link_crc = 0;
    const char* link_name = code ? dwelf_elf_gnu_debuglink(code->handle(), &link_crc) : nullptr;
    const std::string link(link_name != nullptr ? base_name(link_name) : "");

    const auto mismatch_of = [&](const ElfFile& file) -> std::string {
        if (&file == code.get()) return "";
        if (wanted.build_id.empty() && !link.empty() && base_name(file.path()) == link && file.crc32() == link_crc)
            return "";
        std::string reason = wanted.mismatch(file);
        if (!reason.empty() || wanted.code || !code) return reason;
        Wanted like_the_code = wanted;
        like_the_code.code = print_of(*code);
        return like_the_code.mismatch(file);
    };
    std::shared_ptr<ElfFile> best;
    // Tells whether the search is over.
    const auto consider = [&](const std::shared_ptr<ElfFile>& file, bool in_search_folder) {
        if (!file) return false;
        Attempt attempt{wanted.name, file->path(), Attempt::Outcome::other_build, mismatch_of(*file), in_search_folder};
        if (attempt.reason.empty()) {
            attempt.reason = lack_of(*file, need);
            if (attempt.reason.empty() && best && file->symbol_table()->size <= best->symbol_table()->size)
                return false;
            attempt.outcome = attempt.reason.empty() ? Attempt::Outcome::used : Attempt::Outcome::lacking;
        }
        if (attempt.reason.empty()) best = file;
        // dwz and compression change a debug file's checksum too, so it only raises a doubt, and only of the user's own
        // files.
        const bool is_users = in_search_folder || std::count(offered_.begin(), offered_.end(), file) != 0;
        if (best == file && is_users && !link.empty() && !file->has_code() && file->crc32() != link_crc)
            doubts_.add(
                fmt::format("names from {} rest on its build-id: it fails the checksum in the debug link of {}, so it "
                            "is another build's or has been changed",
                            file->path(), wanted.name));
        note(std::move(attempt));
        return best && (need != Need::symbols || (!code && best->has_dwarf()));
    };
    for (const auto& file : offered_) {
        const bool has_the_id =
            wanted.build_id.empty() ? wanted.matches(*file) : same_build_id(wanted.build_id, file->build_id());
        if (has_the_id && consider(file, false)) return best;
    }

    for (const auto& [path, in_search_folder] : candidates(wanted, need, link)) {
        if (consider(code && is_open_already(path, *code) ? code : ElfFile::open(path, options_.access),
                     in_search_folder))
            return best;
    }
    if (options_.debuginfod && (!best || !best->names_local_functions()))
        consider(ElfFile::open(options_.debuginfod->fetch(wanted.name, wanted.build_id, need == Need::code),
                               options_.access),
                 false);
    return best;
}

}  // namespace kprof::binary
