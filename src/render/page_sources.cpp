#include "render/page_sources.hpp"

#include "base/text.hpp"
#include "base/unicode.hpp"

namespace kprof::render {
namespace {

/// The function's own line: what was inlined into it counts at the call, unless it has frames too.
binary::SourcePlace place_of_frame(const Profile& profile, symbolize::Lines& lines, FrameId id) {
    const Frame& frame = profile.frames[id];
    if (frame.file != 0) return {.file = profile.source_files[frame.file], .line = frame.line};
    const std::vector<binary::SourcePlace>& places = lines.of_frame(id);
    return places.empty() ? binary::SourcePlace() : places.back();
}

void quote_around(u32 line, const std::vector<std::string>& text, std::map<u32, std::string>& quoted) {
    constexpr u32 context = 3;
    constexpr size_t longest = 400;
    for (u32 number = line - std::min(line - 1, context); number <= std::min<u64>(u64{line} + context, text.size());
         ++number) {
        if (!quoted.contains(number)) quoted[number] = clip(printable(expand_tabs(text[number - 1])), longest);
    }
}

}  // namespace

PageSources::PageSources(std::span<const analysis::Selection> selections, symbolize::ImageFiles& files,
                         const symbolize::Sources::Map& map, Diagnostics& warnings) {
    const analysis::FunctionNames& names = selections.front().names;
    const Profile& profile = names.profile();
    symbolize::Lines lines(profile, files, true);
    symbolize::Sources sources(profile, files, lines, map);
    // By image too, since two builds may have had other texts at one path.
    std::map<std::pair<ImageId, std::string>, u32> known_files;
    std::map<std::tuple<FunctionId, u32, u32>, u32> known_sites;
    const std::vector<bool> wanted = frames_in(selections);
    site_of_frame_.resize(wanted.size());
    for (FrameId frame = 0; frame < wanted.size(); ++frame) {
        if (!wanted[frame]) continue;
        const ImageId image = profile.function_of(frame).image;
        const binary::SourcePlace place = place_of_frame(profile, lines, frame);
        Site site{frame};
        if (place.line != 0 && !place.file.empty()) {
            const auto [file, is_new] = known_files.try_emplace({image, place.file}, files_.size());
            if (is_new) files_.push_back({printable(place.file)});
            // Without either, nothing could show that a file here is the one that ran.
            if (profile.is_python(frame) || lines.debug_info(image) != nullptr) sources.load(image, place.file);
            quote_around(place.line, sources.text(image, place.file), files_[file->second].lines);
            site = {frame, file->second, place.line};
        }
        const auto [known, is_new] =
            known_sites.try_emplace({names.identity_of_frame(frame), site.file, site.line}, sites_.size());
        if (is_new) sites_.push_back(site);
        site_of_frame_[frame] = known->second;
    }
    lines.warn_of_gaps(warnings);
    sources.warn_of_gaps(warnings);
}

Json PageSources::to_json(std::span<const u32> functions) const {
    Json sites = Json::array();
    for (const auto& [frame, file, line] : sites_) sites.push_back({functions[frame], file, line});
    Json files = Json::array();
    for (const File& file : files_) files.push_back({{"path", file.path}, {"lines", file.lines}});
    return {{"sites", std::move(sites)}, {"files", std::move(files)}};
}

}  // namespace kprof::render
