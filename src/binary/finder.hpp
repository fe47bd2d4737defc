#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/diagnostics.hpp"
#include "binary/builds.hpp"
#include "binary/debuginfod.hpp"

namespace kprof::binary {

struct SearchOptions {
    /// Searched recursively.
    std::vector<std::string> folders;
    /// Stands for "/" in recorded and standard paths.
    std::string symfs;
    std::string debug_root = "/usr/lib/debug";
    /// Null where no server is to be asked.
    std::shared_ptr<Debuginfod> debuginfod;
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

    /// What else is known of it, since other builds may have its build-id: its code, and functions by their starts.
    CodePrint code;
    std::map<u64, std::string> functions;

    /// Why the file is another build, or "".
    [[nodiscard]] std::string mismatch(const ElfFile& file) const;
    [[nodiscard]] bool matches(const ElfFile& file) const { return mismatch(file).empty(); }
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

    /// `code`, if the caller has it, leads to its debug file by debuglink. Of files with symbols, the one with the most
    /// is returned.
    std::shared_ptr<ElfFile> find(const Wanted& wanted, Need need, const std::shared_ptr<ElfFile>& code = nullptr);
    /// Files with one of these names in the search folders, unverified.
    std::vector<std::string> in_search_folders(const std::vector<std::string>& names);

    [[nodiscard]] const SearchOptions& options() const { return options_; }
    [[nodiscard]] const std::vector<Attempt>& attempts() const { return attempts_; }
    /// About files that were used although something speaks against them.
    [[nodiscard]] const Diagnostics& doubts() const { return doubts_; }

private:
    /// Those in the search folders come first, and are marked.
    std::vector<std::pair<std::string, bool>> candidates(const Wanted& wanted, Need need, const std::string& link);
    [[nodiscard]] std::vector<std::string> standard_places(const Wanted& wanted, Need need,
                                                           const std::string& link) const;
    void note(Attempt attempt);

    SearchOptions options_;
    std::vector<std::shared_ptr<ElfFile>> offered_;
    std::optional<std::multimap<std::string, std::string>> folder_index_;
    std::vector<Attempt> attempts_;
    Diagnostics doubts_;
};

}  // namespace kprof::binary
