#include "kernel/symbol_cache.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.hpp"
#include "base/environment.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace kprof::kernel {
namespace {

/// Where the cache puts `_stext`. It is not 0, which means a hidden address, and `_text` may lie below it.
constexpr u64 nominal_stext = u64{1} << 24;
constexpr std::string_view stext_ending = " _stext\n";

/// Those that move with the kernel. The others are offsets of per-CPU data.
std::string relative_lines(std::string_view lines, RuntimeAddress stext) {
    std::string moved;
    moved.reserve(lines.size());
    while (!lines.empty()) {
        const auto line = binary::ListedSymbol::parse(next_line(lines));
        const u64 place = line ? line->address - stext.value + nominal_stext : 0;
        if (place != 0 && place < u64{1} << 31 && line->type != 'A' && line->type != 'a')
            fmt::format_to(std::back_inserter(moved), "{:x} {} {}\n", place, line->type, line->name);
    }
    return moved;
}

std::string seal_of(std::string_view lines) {
    return fmt::format("kprof symbols 1 {:08x}\n",
                       crc32_z(0, reinterpret_cast<const Bytef*>(lines.data()), lines.size()));
}

bool is_private(const struct stat& status) { return status.st_uid == geteuid() && (status.st_mode & 077) == 0; }

}  // namespace

std::string SymbolCache::usual_folder() {
    const std::string given = environment("XDG_CACHE_HOME");
    const std::string cache = given.starts_with('/') ? given : environment("HOME") + "/.cache";
    struct stat status {};
    const bool is_there = stat(cache.c_str(), &status) == 0 || stat(folder_of(cache).c_str(), &status) == 0;
    return is_there && status.st_uid == geteuid() && cache != "/.cache" ? cache + "/kprof" : "";
}

std::string SymbolCache::encode(const Kallsyms& running) {
    std::string lines = relative_lines(running.core_lines(), running.stext());
    return lines += seal_of(lines);
}

std::optional<SymbolCache::Found> SymbolCache::decode(std::string content, std::string_view head) {
    const size_t end = content.size() - std::min(content.size(), seal_of("").size());
    if (content.substr(end) != seal_of(std::string_view(content).substr(0, end))) return std::nullopt;
    content.resize(end);
    const auto running = Kallsyms::parse(std::string(head.substr(0, head.rfind('\n') + 1)));
    if (!running || running->stext().value == 0 ||
        !content.starts_with(relative_lines(running->core_lines(), running->stext())))
        return std::nullopt;
    auto symbols = Kallsyms::parse(std::move(content));
    if (!symbols) return std::nullopt;
    const RuntimeAddress base = running->stext() + (symbols->base() - symbols->stext());
    return Found{std::move(*symbols), base};
}

Descriptor SymbolCache::open_folder() const {
    Descriptor folder(name_.empty() ? -1 : open(folder_.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    return folder && is_private(folder.status()) ? std::move(folder) : Descriptor();
}

Descriptor SymbolCache::open_file() const {
    const Descriptor folder = open_folder();
    Descriptor file = folder ? open_regular(folder.path() + "/" + name_, Links::refuse) : Descriptor();
    return file && is_private(file.status()) ? std::move(file) : Descriptor();
}

std::optional<SymbolCache::Found> SymbolCache::load(std::string_view head) const {
    const Descriptor file = open_file();
    if (!file || head.empty()) return std::nullopt;
    const u64 size = std::min(static_cast<u64>(file.status().st_size), limits::chunk_bytes);
    return decode(read_at(file, 0, size), head);
}

void SymbolCache::store(const Kallsyms& running) const {
    if (name_.empty() || folder_.empty() || running.stext().value == 0) return;
    for (const std::string& each : {folder_of(folder_), folder_}) mkdir(each.c_str(), 0700);
    const Descriptor folder = open_folder();
    if (!folder) return;
    const std::string draft = fmt::format("{}.{}", name_, getpid());
    const Descriptor file(openat(folder.get(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file) return;
    const std::string content = encode(running);
    if (write(file.get(), content.data(), content.size()) != std::ssize(content) ||
        renameat(folder.get(), draft.c_str(), folder.get(), name_.c_str()) != 0)
        unlinkat(folder.get(), draft.c_str(), 0);
    forget_oldest();
}

void SymbolCache::forget_oldest() const {
    constexpr size_t most_kernels = 4;
    std::multimap<u64, std::string> by_age;
    for (const std::string& name : list_folder(folder_)) {
        const std::string path = folder_ + "/" + name;
        struct stat status {};
        if (name.find_first_not_of("0123456789abcdef.") == std::string::npos && lstat(path.c_str(), &status) == 0)
            by_age.emplace(nanoseconds(status.st_mtim), path);
    }
    for (; by_age.size() > most_kernels; by_age.erase(by_age.begin())) unlink(by_age.begin()->second.c_str());
}

std::string head_of_kallsyms(const std::string& proc) {
    constexpr size_t piece = 4096;
    const Descriptor file = kallsyms_is_visible(proc) ? open_regular(proc + "/kallsyms") : Descriptor();
    std::string head;
    while (head.size() < 64 * piece) {
        const bool has_stext = contains(head, stext_ending);
        if (append_from(file, head.size(), piece, head) == 0 || has_stext) return head;
    }
    return "";
}

}  // namespace kprof::kernel
