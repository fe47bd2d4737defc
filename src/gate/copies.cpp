#include "gate/copies.hpp"

#include <filesystem>

#include "base/output_file.hpp"
#include "base/text.hpp"

namespace kprof::gate {
namespace {

namespace fs = std::filesystem;

/// A repository to copy from.
struct Original {
    std::string git_folder;
    /// Its working tree, which need not exist.
    std::string top;
};

class Copier {
public:
    explicit Copier(Workshop& workshop) : workshop_(workshop) {}

    /// Nothing unless `top` is the top of a working tree.
    std::optional<Original> original_at(const std::string& top) {
        if (!fs::exists(top + "/.git")) return std::nullopt;
        const auto folder = try_git(workshop_, top, {"rev-parse", "--absolute-git-dir"});
        return folder ? std::optional(Original{*folder, top}) : std::nullopt;
    }

    void check_out(const Original& original, const std::string& commit, const std::string& place) {
        lend_history(original, commit, place);
        // By the user's repository, which has the filters and can fetch what a partial clone lacks.
        const Workshop::Result result =
            workshop_.run({"env", "GIT_INDEX_FILE=" + place + "/.git/index", "git", "--git-dir=" + original.git_folder,
                           "--work-tree=.", "-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c",
                           "core.fsmonitor=", "-c", "core.hooksPath=/dev/null", "read-tree", "-u", "--reset",
                           "--no-recurse-submodules", commit},
                          place);
        if (result.status != 0) fail("cannot check out {}:{}", commit, quote_end(result.errors, 20));
        for (const Submodule& submodule : submodules(place)) check_out_submodule(original, submodule, place);
    }

    void copy_working_tree(const Original& original, const std::string& place) {
        const auto head = find_with_git(workshop_, original.top, {"rev-parse", "--verify", "-q", "HEAD"});
        if (head) lend_history(original, *head, place);
        for (const std::string& name : head ? list_folder(original.git_folder) : std::vector<std::string>()) {
            if (name == "index" || name.starts_with("sharedindex."))
                fs::copy_file(fs::path(original.git_folder) / name, fs::path(place) / ".git" / name);
        }
        // Builds go by the files' times. An untracked file may be the product of another build, and mustn't seem fresh.
        for (const auto& [kind, age] :
             {std::pair("--cached", std::chrono::years(0)), {"--others", std::chrono::years(20)}}) {
            const std::string listing = git(workshop_, original.top, {"ls-files", "-z", kind, "--exclude-standard"});
            for (const std::string_view name : split(listing, '\0'))
                copy_entry(fs::path(original.top) / name, fs::path(place) / name, age);
        }
        for (const Submodule& submodule : head ? submodules(place) : std::vector<Submodule>()) {
            const std::string inner = place + '/' + submodule.path;
            if (is_folder(inner) && list_folder(inner).empty()) check_out_submodule(original, submodule, place);
        }
    }

private:
    struct Submodule {
        std::string path;
        std::string commit;
    };

    /// Asks the user's repository, whose own working tree may be missing.
    std::optional<std::string> ask(const Original& original, const std::string& place,
                                   std::vector<std::string> arguments) {
        arguments.insert(arguments.begin(), {"--git-dir=" + original.git_folder, "--work-tree=."});
        return try_git(workshop_, place, arguments);
    }

    std::string common_folder(const Original& original, const std::string& place) {
        return fs::path(place) / ask(original, place, {"rev-parse", "--git-common-dir"}).value_or(original.git_folder);
    }

    void lend_history(const Original& original, const std::string& commit, const std::string& place) {
        constexpr size_t sha1_digits = 40;
        git(workshop_, place,
            {"init", "-q",
             "--template=", commit.size() == sha1_digits ? "--object-format=sha1" : "--object-format=sha256"});
        const std::string common = common_folder(original, place);
        write_below(place, ".git/objects/info/alternates", common + "/objects\n");
        if (const auto boundary = read_file(common + "/shallow")) write_below(place, ".git/shallow", *boundary);
        const std::string tags =
            ask(original, place, {"for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"}).value_or("");
        if (!tags.empty()) write_below(place, ".git/packed-refs", tags + '\n');
        git(workshop_, place, {"update-ref", "--no-deref", "HEAD", commit});
    }

    /// Those in the copy's index.
    std::vector<Submodule> submodules(const std::string& place) {
        std::vector<Submodule> found;
        const std::string listing = git(workshop_, place, {"ls-files", "-z", "--stage"});
        for (std::string_view entry : split(listing, '\0')) {
            const std::string_view path = entry.substr(entry.find('\t') + 1);
            if (next_word(entry) == "160000") found.push_back({std::string(path), std::string(next_word(entry))});
        }
        return found;
    }

    /// Empty if .gitmodules doesn't have it.
    std::string name_of_submodule(const std::string& path, const std::string& place) {
        const std::string listing =
            try_git(workshop_, place, {"config", "-z", "-f", ".gitmodules", "--get-regexp", R"(^submodule\..*\.path$)"})
                .value_or("");
        for (const std::string_view entry : split(listing, '\0')) {
            const size_t start = entry.find('.') + 1;
            const size_t end = entry.find('\n');
            if (entry.substr(end + 1) == path) return std::string(entry.substr(start, entry.rfind('.', end) - start));
        }
        return "";
    }

    void check_out_submodule(const Original& outer, const Submodule& submodule, const std::string& place) {
        const std::string top = outer.top + '/' + submodule.path;
        const std::string inner = place + '/' + submodule.path;
        const std::string name = name_of_submodule(submodule.path, place);
        // It may have been moved or removed since, and git keeps its repository by name.
        const Original kept{common_folder(outer, place) + "/modules/" + name, top};
        for (const Original& original : {original_at(top).value_or(kept), kept}) {
            if (ask(original, inner, {"cat-file", "-e", submodule.commit + "^{commit}"}))
                return check_out(original, submodule.commit, inner);
        }
        if (name.empty()) return;
        workshop_.announce(fmt::format("fetching the submodule {}", submodule.path));
        // Its address may be relative to that of the repository.
        git(workshop_, place,
            {"config", "remote.origin.url", ask(outer, place, {"config", "remote.origin.url"}).value_or(outer.top)});
        if (const auto url = ask(outer, place, {"config", fmt::format("submodule.{}.url", name)}))
            git(workshop_, place, {"config", fmt::format("submodule.{}.url", name), *url});
        try {
            git(workshop_, place, {"submodule", "update", "--init", "--recursive", "--", submodule.path});
        } catch (const Error& error) {
            fail("the submodule {} at {} is not in this repository, and can't be fetched; {}", submodule.path,
                 submodule.commit, error.what());
        }
    }

    void copy_entry(const fs::path& from, const fs::path& to, std::chrono::years age) {
        workshop_.check_for_signal();
        std::error_code error;
        const fs::file_type type = fs::symlink_status(from, error).type();
        // git lists a file that was deleted, and one in conflict several times.
        if (type == fs::file_type::not_found || fs::exists(fs::symlink_status(to, error))) return;
        fs::create_directories(type == fs::file_type::directory ? to : to.parent_path(), error);
        if (type == fs::file_type::directory) {
            if (const auto inner = original_at(from)) copy_working_tree(*inner, to);
        } else if (type == fs::file_type::symlink) {
            fs::copy_symlink(from, to, error);
        } else {
            if (fs::copy_file(from, to, error)) fs::last_write_time(to, fs::last_write_time(from) - age, error);
        }
        if (error) fail("cannot copy {}: {}", from.string(), error.message());
    }

    Workshop& workshop_;
};

/// Through a link that spells out the repository's path, a build would write there.
void turn_links_inwards(const fs::path& top, const fs::path& place) {
    std::vector<std::pair<fs::path, fs::path>> links;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(place)) {
        if (!entry.is_symlink() || !fs::read_symlink(entry).is_absolute()) continue;
        std::error_code ignored;
        const fs::path inside = fs::weakly_canonical(fs::read_symlink(entry), ignored).lexically_relative(top);
        if (!inside.empty() && *inside.begin() != "..") links.emplace_back(entry, place / inside);
    }
    for (const auto& [link, target] : links) {
        fs::remove(link);
        fs::create_symlink(target, link);
    }
}

}  // namespace

void copy_revision(Workshop& workshop, const std::string& top, const Revision& revision, const std::string& place) {
    const Original original{git(workshop, top, {"rev-parse", "--absolute-git-dir"}), top};
    if (revision.has_uncommitted_changes) {
        Copier(workshop).copy_working_tree(original, place);
    } else {
        Copier(workshop).check_out(original, revision.commit, place);
    }
    turn_links_inwards(top, place);
}

}  // namespace kprof::gate
