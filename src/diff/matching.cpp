#include "diff/matching.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "analysis/own_code.hpp"
#include "base/text.hpp"
#include "binary/demangle.hpp"
#include "diff/foldings.hpp"
#include "diff/python_files.hpp"

namespace kprof::diff {
namespace {

struct ImageFacts {
    std::vector<std::string_view> functions;
    Naming naming = Naming::none;
    bool is_file = false;
    bool has_unnamed = false;
};
using Images = std::map<std::string, ImageFacts>;

/// For each image of each side, a name that the other side may have too.
Sides<std::vector<std::string>> stable_names(const Sides<const FunctionNames*>& sides) {
    Sides<std::set<std::string_view>> present;
    for (size_t side = 0; side < 2; ++side) {
        for (const Image& image : sides[side]->profile().images) present[side].insert(image.name);
    }
    const auto python_files = name_python_files({&sides[0]->profile(), &sides[1]->profile()});
    Sides<std::vector<std::string>> names;
    for (size_t side = 0; side < 2; ++side) {
        // The image of generated code is named after a pid.
        for (const Image& image : sides[side]->profile().images)
            names[side].push_back(image.kind == ImageKind::anonymous       ? "[JIT]"
                                  : present[1 - side].contains(image.name) ? image.name
                                                                           : image.file_name());
        for (const auto& [image, name] : python_files[side]) names[side][image] = name;
    }
    return names;
}

std::string key_of(const std::string& image, const std::string& name) { return image + '\0' + name; }

Images images_of(const Profile& profile, const std::vector<std::string>& names) {
    Images images;
    for (const Function& function : profile.functions) {
        const Image& image = profile.images[function.image];
        ImageFacts& facts = images[names[function.image]];
        if (!function.name.empty()) facts.functions.push_back(function.name);
        facts.has_unnamed |= function.name.empty();
        facts.naming = std::max(facts.naming, image.naming);
        facts.is_file = image.kind == ImageKind::file;
    }
    return images;
}

/// For each old image that is called something else on the new side, that name.
std::map<std::string, std::string> pair_renamed(const Sides<Images>& images) {
    const auto stem = [](const std::string& name) { return name.substr(0, name.find(".so")); };
    Sides<std::map<std::string, std::set<std::string_view>>> unpaired;
    for (size_t side = 0; side < 2; ++side) {
        for (const auto& [name, facts] : images[side]) {
            if (facts.is_file && !images[1 - side].contains(name))
                unpaired[side][name].insert(facts.functions.begin(), facts.functions.end());
        }
    }
    const auto programs = [&](size_t side) {
        return std::count_if(unpaired[side].begin(), unpaired[side].end(),
                             [](const auto& image) { return !is_library(image.first); });
    };
    std::multimap<double, std::pair<std::string, std::string>, std::greater<>> candidates;
    for (const auto& [before, ours] : unpaired[0]) {
        for (const auto& [after, functions] : unpaired[1]) {
            if (is_library(before) != is_library(after)) continue;
            // clang 14 can't capture a structured binding.
            const auto& theirs = functions;
            const auto shared =
                std::count_if(ours.begin(), ours.end(), [&](std::string_view name) { return theirs.contains(name); });
            const double likeness = static_cast<double>(shared) /
                                    static_cast<double>(std::max<size_t>(std::min(ours.size(), theirs.size()), 1));
            const bool obvious =
                is_library(before) ? stem(before) == stem(after) : programs(0) == 1 && programs(1) == 1;
            if (obvious || likeness >= 0.5) candidates.emplace(likeness + (obvious ? 1 : 0), std::pair(before, after));
        }
    }
    std::map<std::string, std::string> pairs;
    std::set<std::string> taken;
    for (const auto& [likeness, pair] : candidates) {
        if (!pairs.contains(pair.first) && taken.insert(pair.second).second) pairs.insert(pair);
    }
    return pairs;
}

}  // namespace

bool Matching::Function::matches_any(const std::vector<std::string>& globs) const {
    return std::any_of(globs.begin(), globs.end(),
                       [this](const std::string& glob) { return glob_match(glob, symbol) || glob_match(glob, brief); });
}

Matching match_functions(const Sides<const FunctionNames*>& names) {
    const auto image_names = stable_names(names);
    const Sides<Images> images{images_of(names[0]->profile(), image_names[0]),
                               images_of(names[1]->profile(), image_names[1])};
    const auto renamed = pair_renamed(images);
    const auto new_name = [&renamed](const std::string& name) {
        return renamed.contains(name) ? renamed.at(name) : name;
    };
    const auto name_of_image = [&](size_t side, ImageId image) {
        return side == 0 ? new_name(image_names[0][image]) : image_names[1][image];
    };
    Matching matching;
    // Otherwise every function that only one side could name would seem to be new.
    std::set<std::string> pooled;
    for (const auto& [name, facts] : images[0]) {
        const auto other = images[1].find(new_name(name));
        if (other == images[1].end() || other->second.naming == facts.naming) continue;
        if (!(facts.naming < other->second.naming ? facts : other->second).has_unnamed) continue;
        pooled.insert(other->first);
        matching.notes.push_back(
            fmt::format("one side has fewer names for {}, so it is compared as a whole", other->first));
    }

    Foldings foldings;
    for (size_t side = 0; side < 2; ++side) {
        for (const Function& function : names[side]->profile().functions) {
            if (names[side]->profile().images[function.image].kind == ImageKind::file &&
                contains(function.name, binary::alternative_mark))
                foldings.add(name_of_image(side, function.image), binary::without_clone_suffix(function.name));
        }
    }

    // Demangling is most of the work, and the sides have most of their names in common.
    std::unordered_map<std::string, u32> by_linkers_name;
    std::unordered_map<std::string, u32> by_symbol;
    for (size_t side = 0; side < 2; ++side) {
        const Profile& profile = names[side]->profile();
        for (const Function& function : profile.functions) {
            const Image& image = profile.images[function.image];
            const std::string image_name = name_of_image(side, function.image);
            const bool nameless = function.name.empty() || pooled.contains(image_name);
            const bool is_python = image.kind == ImageKind::python;
            const std::string name = nameless ? std::string(unknown_name)
                                     : is_python
                                         ? function.name
                                         : foldings.group_of(image_name, binary::without_clone_suffix(function.name));
            const auto [position, is_unseen] = by_linkers_name.try_emplace(key_of(image_name, name));
            if (is_unseen) {
                const std::string symbol = is_python ? name : binary::demangle(name);
                const auto [entry, is_new] =
                    by_symbol.try_emplace(key_of(image_name, symbol), static_cast<u32>(by_symbol.size()));
                if (is_new) {
                    const std::string brief = names[side]->shorten(symbol, image);
                    matching.functions.push_back(
                        {image_name, image.space, symbol, brief, analysis::is_own_code(image, brief), is_python});
                }
                position->second = entry->second;
            }
            matching.positions[side].push_back(position->second);
        }
    }
    return matching;
}

}  // namespace kprof::diff
