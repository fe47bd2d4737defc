#include "record/named_programs.hpp"

#include <unistd.h>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "binary/go_symbols.hpp"

namespace kprof::record {
namespace {

/// Their folders in procfs.
std::vector<std::string> targets_of(const Options& options) {
    std::vector<std::string> folders;
    for (const auto* ids : {&options.scope.pids, &options.scope.tids}) {
        for (const i32 id : *ids) folders.push_back(fmt::format("{}/{}", options.roots.proc, id));
    }
    return folders;
}

/// A program may come after env or taskset, or in a shell's command.
std::vector<std::string> words_of(const Options& options) {
    std::string command = join(options.command, " ");
    const auto parts_commands = [](char c) { return contains(";&|()\n", {&c, 1}); };
    std::replace_if(command.begin(), command.end(), parts_commands, ' ');
    constexpr size_t most_words = 32;
    std::vector<std::string> words;
    if (!options.command.empty()) words.push_back(options.command.front());
    for (const std::string_view word : split(command, ' ')) {
        if (words.size() < most_words && !word.starts_with('-')) words.emplace_back(word);
    }
    return words;
}

/// Empty if the word would start none.
std::string program_for(const std::string& word) {
    if (contains(word, "/")) return access(word.c_str(), X_OK) == 0 ? word : "";
    const std::string folders = environment("PATH");
    for (const std::string_view folder : split(folders, ':')) {
        std::string path = fmt::format("{}/{}", folder, word);
        if (access(path.c_str(), X_OK) == 0) return path;
    }
    return "";
}

bool runs_its_arguments(std::string_view program) {
    return contains(
        " bash chrt dash env nice nohup numactl setpriv setsid sh sudo taskset time timeout unshare xargs zsh ",
        fmt::format(" {} ", program));
}

bool is_script(const std::string& path) {
    const Descriptor file = open_regular(path);
    return file && read_at(file, 0, 2) == "#!";
}

}  // namespace

bool involves_go(const Options& options) {
    std::vector<std::string> words = words_of(options);
    for (const std::string& target : targets_of(options)) words.push_back(target + "/exe");
    return std::any_of(words.begin(), words.end(), [](const std::string& word) {
        const auto file = binary::ElfFile::open(program_for(word));
        return file && binary::is_go(*file);
    });
}

bool may_start_python(const Options& options) {
    for (const std::string& target : targets_of(options)) {
        const std::string maps = read_file(target + "/maps").value_or("");
        if (contains(maps, "/python") || contains(maps, "/libpython")) return true;
    }
    bool may_be_run = true;
    for (const std::string& word : words_of(options)) {
        const std::string_view name = base_name(word);
        if (name.starts_with("python") || name == "uv" || name == "uvx") return true;
        if (may_be_run &&
            (name.ends_with(".py") || name.ends_with(".sh") || is_script(word) || is_script(program_for(word))))
            return true;
        may_be_run = runs_its_arguments(base_name(options.command.front()));
    }
    return false;
}

}  // namespace kprof::record
