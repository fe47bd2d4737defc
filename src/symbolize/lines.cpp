#include "symbolize/lines.hpp"

#include "base/text.hpp"
#include "profile/interner.hpp"
#include "symbolize/inlined_functions.hpp"

namespace kprof::symbolize {

binary::DebugInfo* Lines::debug_info(ImageId image) {
    const auto [entry, is_new] = images_.try_emplace(image);
    if (!is_new) return entry->second.info.get();
    const auto file = files_.file(image, binary::Need::dwarf);
    try {
        if (file)
            entry->second.info =
                std::make_unique<binary::DebugInfo>(file, profile_.images[image].path, files_.finder());
    } catch (const Error& error) {
        entry->second.problem = {fmt::format("{} can't be used: {}", file->path(), error.what())};
    }
    if (!file)
        entry->second.problem =
            files_.was_rebuilt(image)
                ? Diagnostic{"the file here is another build", files_.advice(image, binary::Need::code)}
                : Diagnostic{"no debug information was found", files_.advice(image, binary::Need::dwarf)};
    return entry->second.info.get();
}

const std::vector<binary::SourcePlace>& Lines::at(ImageId image, std::optional<LinkAddress> address) {
    const auto [entry, is_new] = places_.try_emplace({image, address ? address->value : no_address});
    binary::DebugInfo* info = is_new && address ? debug_info(image) : nullptr;
    if (info != nullptr) entry.value() = info->at(*address, inlines_);
    return entry->second;
}

const std::vector<binary::SourcePlace>& Lines::of_frame(FrameId frame) {
    const ImageId image = profile_.function_of(frame).image;

    // A frame that came with its line, as pprof's do, has had its inlined calls seen to.
    const bool has_file = profile_.images[image].has_file() && profile_.frames[frame].file == 0;
    return at(image, has_file && debug_info(image) != nullptr
                         ? files_.link_address(image, profile_.frames[frame].address)
                         : std::nullopt);
}

void Lines::warn_of_gaps(Diagnostics& warnings, const std::set<ImageId>& only) const {
    std::map<std::pair<std::string, std::string>, std::vector<std::string>> by_problem;
    for (const auto& [image, entry] : images_) {
        if (!only.empty() && !only.contains(image)) continue;
        const std::string& name = profile_.images[image].name;
        if (!entry.info) by_problem[{entry.problem.cause, entry.problem.remedy}].push_back(name);
        if (entry.info && entry.info->lacks_split_units())
            warnings.add(
                fmt::format("inlined calls in {} are not shown: its .dwo files, or a .dwp file of them, were not found",
                            name),
                files_.options().names_places() ? "" : "name their folder with -p");
    }
    for (const auto& [problem, names] : by_problem)
        warnings.add(fmt::format("no source lines for {}: {}", join(names, ", "), problem.first), problem.second);
}

void add_lines(Profile& profile, ImageFiles& files, bool callers_too) {
    std::vector<bool> wanted(profile.frames.size(), callers_too);
    for (const Sample& sample : profile.samples) wanted[profile.leaf(sample.stack)] = true;
    Lines lines(profile, files, false);
    Interner interner(profile);
    for (FrameId id = 0; id < wanted.size(); ++id) {
        if (!wanted[id] || lines.of_frame(id).empty()) continue;
        const binary::SourcePlace& place = lines.of_frame(id).front();
        profile.frames[id].file = interner.source_file(place.file);
        profile.frames[id].line = place.line;
    }
    lines.warn_of_gaps(profile.warnings);
}

void expand_inlines(Profile& profile, ImageFiles& files) {
    Lines lines(profile, files, true);
    Interner interner(profile);
    InlinedFunctions inlined(profile, interner);
    for (FrameId id = 0; id < profile.frames.size(); ++id)
        inlined.note(profile.frames[id].function, lines.of_frame(id));
    // For each frame, those that replace it, outermost first.
    std::vector<std::vector<FrameId>> expansions(profile.frames.size());
    for (FrameId id = 0; id < expansions.size(); ++id) {
        const std::vector<binary::SourcePlace>& places = lines.of_frame(id);
        for (auto place = places.rbegin(); place != places.rend(); ++place) {
            Frame frame = profile.frames[id];
            frame.inlined = place != places.rbegin();
            if (frame.inlined) frame.function = inlined.function_of(profile.function_of(id).image, *place);
            frame.file = interner.source_file(place->file);
            frame.line = place->line;
            expansions[id].push_back(interner.frame(frame));
        }
        if (expansions[id].empty()) expansions[id].push_back(id);
    }
    const std::vector<StackNode> before = std::exchange(profile.stacks, {StackNode{}});
    std::vector<StackId> moved(before.size());
    for (StackId id = 1; id < before.size(); ++id) {
        moved[id] = moved[before[id].caller];
        for (const FrameId frame : expansions[before[id].frame]) moved[id] = interner.stack(moved[id], frame);
    }
    for (Sample& sample : profile.samples) {
        if (profile.events[sample.event].is_cost()) {
            sample.stack = moved[sample.stack];
            continue;
        }
        // A call is of the function itself, whatever its first instructions were inlined from.
        const StackNode& callee = before[sample.stack];
        const StackId caller = callee.caller == empty_stack
                                   ? empty_stack
                                   : interner.stack(empty_stack, expansions[before[callee.caller].frame].back());
        sample.stack = interner.stack(caller, expansions[callee.frame].front());
    }
    lines.warn_of_gaps(profile.warnings);
}

void use_link_addresses(Profile& profile, ImageFiles& files) {
    for (FrameId id = 0; id < profile.frames.size(); ++id) {
        const ImageId image = profile.function_of(id).image;
        if (profile.images[image].kind != ImageKind::kernel) continue;
        if (const auto link = files.link_address(image, profile.frames[id].address))
            profile.frames[id].address = link->value;
    }
}

}  // namespace kprof::symbolize
