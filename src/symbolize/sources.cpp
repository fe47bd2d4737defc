#include "symbolize/sources.hpp"

#include <filesystem>

#include "base/clock.hpp"
#include "base/digest.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "symbolize/advice.hpp"

namespace kprof::symbolize {
namespace {

constexpr size_t largest_source = size_t{64} << 20;

/// How much of what DWARF knows of a file holds for this text.
enum class Fit { none, in_part, unknown, by_functions, by_checksum };

Fit fit_of(const binary::SourceFacts& facts, Bytes content, const std::vector<std::string>& lines) {
    // DWARF has the one, and the image of a Python file the other.
    if (facts.checksum == md5(content) || facts.checksum == sha1(content)) return Fit::by_checksum;
    size_t in_place = 0;
    size_t elsewhere = 0;
    for (const auto& [line, name] : facts.functions) {
        const bool is_there = line >= 1 && line <= lines.size() && contains(lines[line - 1], name);
        in_place += is_there ? 1 : 0;
        elsewhere += !is_there && contains(content, name) ? 1U : 0U;
    }
    if (facts.functions.empty()) return facts.checksum.empty() ? Fit::unknown : Fit::in_part;
    if (in_place + elsewhere == 0) return Fit::none;
    return facts.checksum.empty() && in_place > 0 ? Fit::by_functions : Fit::in_part;
}

std::vector<std::string> lines_in(Bytes content) {
    std::string storage;
    std::vector<std::string> lines;
    for (std::string_view rest = decode_text(content, storage); !rest.empty();) lines.emplace_back(next_line(rest));
    return lines;
}

}  // namespace

std::vector<std::string> Sources::candidates(const Image& image, const std::string& path) const {
    std::vector<std::string> places;
    for (const auto& [given, after] : map_) {
        // Paths from DWARF have been normalised, which drops a leading "./".
        const std::string before = (std::filesystem::path(given) / "").lexically_normal();
        const bool any_relative = before == "." && !path.starts_with('/');
        if (any_relative || path.starts_with(before))
            places.push_back(after + "/" + path.substr(any_relative ? 0 : before.size()));
    }
    if (const std::string& root = files_.options().search.symfs; !root.empty()) places.push_back(root + "/" + path);
    // A relative path counts from where the program was built, which is mostly at or above where it is.
    for (auto folder = std::filesystem::path(image.path).parent_path();
         !path.starts_with('/') && folder.has_relative_path(); folder = folder.parent_path())
        places.push_back(folder / path);
    places.push_back(path);
    // Another checkout, such as the one that a gate copied, will do if its file is the very same.
    for (size_t slash = path.find('/'); image.kind == ImageKind::python && slash != std::string::npos;
         slash = path.find('/', slash + 1)) {
        const Descriptor file = open_regular(path.substr(slash + 1));
        if (file && sha1(read_at(file, 0, largest_source)) == image.content_hash)
            places.push_back(path.substr(slash + 1));
    }
    return places;
}

void Sources::load(ImageId image, const std::string& path) {
    const auto [entry, is_new] = texts_.try_emplace({image, path});
    const bool is_python = profile_.images[image].kind == ImageKind::python;
    if (!is_new || path.empty() || (is_python && profile_.images[image].path.empty())) return;
    const binary::SourceFacts facts =
        is_python ? binary::SourceFacts{profile_.images[image].content_hash} : lines_.debug_info(image)->facts_of(path);
    Descriptor best;
    Fit best_fit = Fit::none;
    std::string best_path;
    for (const std::string& place : candidates(profile_.images[image], path)) {
        Descriptor file = open_regular(place);
        if (!file) continue;
        loaded_.emplace(file.status().st_dev, file.status().st_ino);
        const std::string content = read_at(file, 0, largest_source);
        try {
            std::vector<std::string> lines = lines_in(content);
            const Fit fit = fit_of(facts, content, lines);
            if (best && fit <= best_fit) continue;
            std::tie(best, best_fit, best_path, entry->second) =
                std::tuple(std::move(file), fit, place, std::move(lines));
        } catch (const Error& error) {
            return doubts_.add(fmt::format("{} can't be shown: {}", place, error.what()));
        }
    }
    if (!best) return missing_.push_back(entry->first);
    if (is_python) return check_python(image, best_path, best_fit == Fit::by_checksum, entry->second);

    const std::string& name = profile_.images[image].name;
    // Macros make functions whose names are nowhere in the text, so a file at its very path keeps the benefit of the
    // doubt.
    const bool is_where_it_was = path.starts_with('/') && best_path == path;
    if (best_fit == Fit::none && !is_where_it_was) {
        entry->second.clear();
        doubts_.add(fmt::format("{} is not shown: it has the right name, but not the functions that {} has from it",
                                absolute_path(best_path), name),
                    advice_for_source(profile_, profile_.images[image], path, !map_.empty()));
    } else if (best_fit != Fit::by_checksum && !facts.checksum.empty()) {
        doubts_.add(fmt::format(
            "{} has changed since {} was built: it fails DWARF's checksum, so its lines may not be those that ran",
            best_path, name));
    } else if (best_fit != Fit::by_checksum &&
               nanoseconds(best.status().st_mtim) >
                   nanoseconds(files_.file(image, binary::Need::dwarf)->status().st_mtim)) {
        doubts_.add(fmt::format("{} is newer than {}, so its lines may not be those that ran", best_path, name));
    } else if (best_fit <= Fit::in_part) {
        doubts_.add(fmt::format("{} may not be what {} was built from: {} is not defined on its line {}", best_path,
                                name, facts.functions.begin()->second, facts.functions.begin()->first));
    } else if (best_fit == Fit::unknown && !path.starts_with('/') && map_.empty()) {
        doubts_.add(
            fmt::format("{} is unverified: {} gives only the relative path {}", absolute_path(best_path), name, path));
    }
}

void Sources::check_python(ImageId image, const std::string& place, bool is_as_recorded,
                           const std::vector<std::string>& lines) {
    if (!is_as_recorded && !profile_.images[image].content_hash.empty())
        return doubts_.add(
            fmt::format("{} has changed since it was recorded, so its lines may not be those that ran", place));
    // It may also have changed before that, while the program was running.
    for (const Function& function : profile_.functions) {
        const std::string name = function.name.substr(function.name.rfind('.') + 1);
        if (function.image != image || name.starts_with('<')) continue;
        const std::string_view line = function.start - 1 < lines.size() ? trim(lines[function.start - 1]) : "";
        if (!contains(line, name) && !line.starts_with('@'))
            return doubts_.add(
                fmt::format("{} may not be what ran: {} is not defined on its line {}", place, name, function.start));
    }
}

const std::vector<std::string>& Sources::text(ImageId image, const std::string& path) const {
    static const std::vector<std::string> none;
    const auto found = texts_.find({image, path});
    return found != texts_.end() ? found->second : none;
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
    warnings.add(
        fmt::format("the source of {}{} was not found", missing_.front().second, others),
        advice_for_source(profile_, profile_.images[missing_.front().first], missing_.front().second, !map_.empty()));
}

}  // namespace kprof::symbolize
