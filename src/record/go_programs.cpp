#include "record/go_programs.hpp"

#include <unistd.h>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "binary/go_symbols.hpp"

namespace kprof::record {
namespace {

std::shared_ptr<binary::ElfFile> open_program(std::string_view word) {
    if (contains(word, "/")) return binary::ElfFile::open(std::string(word));
    const std::string folders = environment("PATH");
    for (const std::string_view folder : split(folders, ':')) {
        const std::string path = fmt::format("{}/{}", folder, word);
        if (access(path.c_str(), X_OK) == 0) return binary::ElfFile::open(path);
    }
    return nullptr;
}

}  // namespace

bool involves_go(const Options& options) {
    std::vector<std::string> words;
    for (const auto* ids : {&options.scope.pids, &options.scope.tids}) {
        for (const i32 id : *ids) words.push_back(fmt::format("{}/{}/exe", options.roots.proc, id));
    }
    // The program may come after env or taskset, or in a shell's command.
    std::string command = join(options.command, " ");
    std::replace_if(
        command.begin(), command.end(),
        [](char c) {
            return contains(";&|()\n", {&c, 1});
        },
        ' ');
    constexpr size_t most_words = 32;
    if (!options.command.empty()) words.push_back(options.command.front());
    for (const std::string_view word : split(command, ' ')) {
        if (words.size() < most_words && !word.starts_with('-')) words.emplace_back(word);
    }
    return std::any_of(words.begin(), words.end(), [](const std::string& word) {
        const auto file = contains(word, "/") && access(word.c_str(), X_OK) != 0 ? nullptr : open_program(word);
        return file && binary::is_go(*file);
    });
}

}  // namespace kprof::record
