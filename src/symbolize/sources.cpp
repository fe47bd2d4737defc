#include "symbolize/sources.hpp"

#include <md5.h>

#include <filesystem>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

namespace kprof::symbolize {
namespace {

constexpr size_t largest_source = size_t{64} << 20;

std::string md5(Bytes content) {
    std::array<char, MD5_DIGEST_STRING_LENGTH> digest{};
    return MD5Data(reinterpret_cast<const u8*>(content.data()), content.size(), digest.data());
}

}  // namespace

Descriptor Sources::open(const std::string& path) const {
    for (const auto& [given, after] : map_) {
        // Paths from DWARF have been normalised, which drops a leading "./".
        const std::string before = (std::filesystem::path(given) / "").lexically_normal();
        const bool any_relative = before == "." && !path.starts_with('/');
        if (!any_relative && !path.starts_with(before)) continue;
        if (Descriptor file = open_regular(after + "/" + path.substr(any_relative ? 0 : before.size()))) return file;
    }
    const std::string& root = files_.options().search.symfs;
    Descriptor rooted = root.empty() ? Descriptor() : open_regular(root + "/" + path);
    return rooted ? std::move(rooted) : open_regular(path);
}

void Sources::load(ImageId image, const std::string& path) {
    const auto [entry, is_new] = texts_.try_emplace(path);
    if (!is_new) return;
    const Descriptor file = open(path);
    if (!file) return missing_.push_back(path);
    loaded_.emplace(file.status().st_dev, file.status().st_ino);
    const std::string content = read_at(file, 0, largest_source);
    std::string storage;
    try {
        for (std::string_view rest = decode_text(content, storage); !rest.empty();)
            entry->second.emplace_back(next_line(rest));
    } catch (const Error& error) {
        return doubts_.add(fmt::format("{} can't be shown: {}", path, error.what()));
    }

    const std::string& name = profile_.images[image].name;
    const std::string checksum = lines_.debug_info(image)->checksum_of(path);
    if (!checksum.empty() && checksum != md5(content)) {
        doubts_.add(fmt::format(
            "{} has changed since {} was built: it fails DWARF's checksum, so its lines may not be those that ran",
            path, name));
    } else if (checksum.empty() && nanoseconds(file.status().st_mtim) >
                                       nanoseconds(files_.file(image, binary::Need::dwarf)->status().st_mtim)) {
        doubts_.add(fmt::format("{} is newer than {}, so its lines may not be those that ran", path, name));
    }
}

const std::vector<std::string>& Sources::text(const std::string& path) const {
    return texts_.at(texts_.contains(path) ? path : "");
}

bool Sources::includes(const std::string& path) const {
    const Descriptor file = open_regular(path);
    return file && loaded_.contains({file.status().st_dev, file.status().st_ino});
}

void Sources::warn_of_gaps(Diagnostics& warnings) const {
    warnings.add(doubts_);
    if (missing_.empty()) return;
    const std::string others =
        missing_.size() > 1 ? " and " + count_of(static_cast<double>(missing_.size() - 1), "other file") : "";
    warnings.add(fmt::format("the source of {}{} was not found", missing_.front(), others),
                 "fetch it (`apt-get source PACKAGE`), and say where it is with --source-map OLD=NEW");
}

}  // namespace kprof::symbolize
