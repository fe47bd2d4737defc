#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "binary/elf_file.hpp"

namespace kprof::binary {

struct SearchOptions {
    /// Searched recursively.
    std::vector<std::string> folders;
    /// Stands for "/" in recorded and standard paths.
    std::string symfs;
    std::string debug_root = "/usr/lib/debug";
    /// Ask the servers in DEBUGINFOD_URLS, if that is set.
    bool debuginfod = false;
    ElfFile::Access access = ElfFile::Access::map;
};

/// The build to look for. With neither a build-id nor a hash nothing can match.
struct Wanted {
    std::string name;
    std::string build_id;
    std::string content_hash;
    /// Where it was or should be, from "/".
    std::vector<std::string> paths;
    /// What it may be called in the search folders.
    std::vector<std::string> file_names;
    /// Another "/" to try first, such as that of a container.
    std::string root;

    [[nodiscard]] bool matches(const ElfFile& file) const;
};

enum class Need { code, symbols, dwarf, anything };

/// A file that was looked at.
struct Attempt {
    enum class Outcome { used, other_build, lacking };

    std::string image;
    std::string path;
    Outcome outcome = Outcome::used;
    std::string reason;
    bool in_search_folder = false;
};

/// The one place where files are looked for. What it returns has been verified.
class Finder {
public:
    explicit Finder(SearchOptions options) : options_(std::move(options)) {}

    /// A verified file, to be preferred to any search.
    void offer(std::shared_ptr<ElfFile> file) {
        if (file) offered_.push_back(std::move(file));
    }

    /// `code`, if the caller has it, leads to its debug file by debuglink.
    std::shared_ptr<ElfFile> find(const Wanted& wanted, Need need, const ElfFile* code = nullptr);
    /// Files with one of these names in the search folders, unverified.
    std::vector<std::string> in_search_folders(const std::vector<std::string>& names);

    [[nodiscard]] const SearchOptions& options() const { return options_; }
    [[nodiscard]] const std::vector<Attempt>& attempts() const { return attempts_; }

private:
    [[nodiscard]] std::vector<std::string> standard_places(const Wanted& wanted, Need need,
                                                           const std::string& link) const;
    void note(Attempt attempt);

    SearchOptions options_;
    std::vector<std::shared_ptr<ElfFile>> offered_;
    std::optional<std::multimap<std::string, std::string>> folder_index_;
    std::vector<Attempt> attempts_;
};

/// perf pads short build-ids with zeros, and the kernel passes on only 20 bytes.
bool same_build_id(std::string_view a, std::string_view b);

}  // namespace kprof::binary
