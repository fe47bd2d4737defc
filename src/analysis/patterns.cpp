#include "analysis/patterns.hpp"

#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "binary/finder.hpp"
#include "kernel/modules.hpp"

namespace kprof::analysis {
namespace {

std::string_view prefix_of(Pattern::Subject subject) {
    return subject == Pattern::Subject::image ? "image:" : subject == Pattern::Subject::command ? "comm:" : "";
}

bool image_matches(const std::string& glob, const Image& image) {
    if (glob == image.name || glob_match(glob, image.file_name())) return true;
    if (glob == "[kernel.kallsyms]" || glob == "[kernel.vmlinux]") return image.name == kernel_image_name;
    if (image.space == Space::module && (glob.ends_with(']') || glob.ends_with(".ko")) &&
        kernel::module_image_name(glob) == image.name)
        return true;
    return glob_match(glob, image.name) || (contains(glob, "/") && glob_match(glob, image.path));
}

/// Marks the positions below `marks.size()` that pass, and tells whether any did.
template <typename Test>
bool mark(std::vector<bool>& marks, const Test& passes) {
    bool any = false;
    for (u32 id = 0; id < marks.size(); ++id) {
        if (passes(id)) any = marks[id] = true;
    }
    return any;
}

/// A path is also tried as it resolves here. Since the trace may have been recorded somewhere else, a file that is
/// here then goes by its build, and a relative path that leads nowhere by its name.
bool mark_images(const Profile& profile, const std::string& glob, std::vector<bool>& images, Diagnostics& warnings) {
    const auto mark_matches = [&](const std::string& reading) {
        return mark(images, [&](ImageId id) { return image_matches(reading, profile.images[id]); });
    };
    if (mark_matches(glob)) return true;
    if (!contains(glob, "/")) return false;
    std::error_code ignored;
    if (mark_matches(std::filesystem::weakly_canonical(absolute_path(glob), ignored))) return true;
    if (const auto file = binary::ElfFile::open(glob)) {
        return mark(images, [&](ImageId id) {
            return binary::Wanted{.build_id = profile.images[id].build_id,
                                  .content_hash = profile.images[id].content_hash,
                                  .code = profile.images[id].code}
                .matches(*file);
        });
    }
    if (glob.starts_with('/') || contains(folder_of(glob), "*") || !mark_matches(std::string(base_name(glob))))
        return false;
    warnings.add(
        fmt::format("there is no program {} here, so it stands for every image called {}", glob, base_name(glob)));
    return true;
}

bool mark_functions(const FunctionNames& names, const std::string& glob, Clones clones, std::vector<bool>& functions) {
    const bool by_name = mark(functions, [&](FunctionId id) { return names.matches(glob, id); });
    if (by_name && clones == Clones::if_nothing_else) return true;
    return mark(functions, [&](FunctionId id) { return names.is_clone_of(glob, id); }) || by_name;
}

template <typename Entry>
std::vector<std::string> names_in(const std::vector<Entry>& table, std::string Entry::*name) {
    std::vector<std::string> names;
    names.reserve(table.size());
    for (const Entry& entry : table) names.push_back(entry.*name);
    return names;
}

std::string advice_for_function(const FunctionNames& names, const std::string& glob) {
    const Profile& profile = names.profile();
    for (const Image& image : profile.images) {
        if (image.name == glob) return fmt::format("it is an image, which -d and the pattern image:{} select", glob);
    }
    if (contains(glob, "|")) return "patterns are globs, and a comma separates them";
    const std::string nearest = names.did_you_mean(glob);
    const bool has_inlines =
        std::any_of(profile.frames.begin(), profile.frames.end(), [](const Frame& frame) { return frame.inlined; });
    return nearest.empty() && !has_inlines ? "a function that was inlined has frames only with --inline" : nearest;
}

std::string advice_for_image(const Profile& profile, const std::string& glob) {
    for (const Thread& thread : profile.threads) {
        if (thread.comm == glob) return "it is a command, which -c selects; `kprof info` lists the images";
    }
    return did_you_mean(base_name(glob), names_in(profile.images, &Image::name));
}

}  // namespace

Pattern Pattern::parse(const std::string& text) {
    for (const Pattern::Subject subject : {Pattern::Subject::image, Pattern::Subject::command}) {
        const std::string_view prefix = prefix_of(subject);
        if (text == prefix) fail("'{}' needs a glob after it", text);
        // With a second colon it is a name such as image::decode.
        if (text.starts_with(prefix) && text[prefix.size()] != ':') return {subject, text.substr(prefix.size())};
    }
    return {Pattern::Subject::function, text};
}

std::string Pattern::spelling() const { return std::string(prefix_of(subject)) + glob; }

bool has_commands(const Patterns& patterns) {
    return std::any_of(patterns.begin(), patterns.end(),
                       [](const Pattern& pattern) { return pattern.subject == Pattern::Subject::command; });
}

std::string spell(const Patterns& patterns) {
    std::vector<std::string> spellings;
    spellings.reserve(patterns.size());
    for (const Pattern& pattern : patterns) spellings.push_back(pattern.spelling());
    return join(spellings, ",");
}

std::vector<u8> Matches::stacks(const Profile& profile) const {
    std::vector<u8> frames;
    frames.reserve(profile.frames.size());
    for (const Frame& frame : profile.frames) frames.push_back(functions[frame.function] ? 1 : 0);
    std::vector<u8> inside(profile.stacks.size());
    for (StackId id = 1; id < inside.size(); ++id)
        inside[id] = inside[profile.stacks[id].caller] | frames[profile.leaf(id)];
    inside[empty_stack] = frames[unknown_frame];
    return inside;
}

Matches match(const FunctionNames& names, const Patterns& patterns, Diagnostics& warnings, Clones clones) {
    const Profile& profile = names.profile();
    Matches matches{std::vector<bool>(profile.functions.size()), std::vector<bool>(profile.threads.size())};
    std::vector<bool> images(profile.images.size());
    for (const Pattern& pattern : patterns) {
        const std::string& glob = pattern.glob;
        if (pattern.subject == Pattern::Subject::function) {
            if (!mark_functions(names, glob, clones, matches.functions))
                warnings.add(fmt::format("no symbol matches '{}'", glob), advice_for_function(names, glob));
        } else if (pattern.subject == Pattern::Subject::image) {
            if (!mark_images(profile, glob, images, warnings))
                warnings.add(fmt::format("no image matches '{}'", glob), advice_for_image(profile, glob));
        } else if (!mark(matches.threads, [&](ThreadId id) { return glob_match(glob, profile.threads[id].comm); })) {
            warnings.add(fmt::format("no command matches '{}'", glob),
                         did_you_mean(glob, names_in(profile.threads, &Thread::comm)));
        }
    }
    mark(matches.functions, [&](FunctionId id) { return images[profile.functions[id].image]; });
    return matches;
}

}  // namespace kprof::analysis
