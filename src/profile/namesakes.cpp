#include "profile/namesakes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"

namespace kprof {
namespace {

using Build = std::tuple<std::string, std::string, CodePrint>;

std::string with_folders(const Image& image, size_t folders) {
    const std::string folder =
        folder_of(image.path.substr(0, image.path.rfind("!0x")) + (contains(image.path, "!0x") ? "/x" : ""));
    const auto parts = split(folder, '/');
    std::string name;
    for (size_t i = parts.size() - std::min(folders, parts.size()); i < parts.size(); ++i)
        name += fmt::format("{}/", parts[i]);
    return name + image.name;
}

void name_builds(const std::vector<std::vector<Image*>>& builds) {
    std::set<std::string> paths;
    for (const auto& build : builds) paths.insert(with_folders(*build.front(), SIZE_MAX));
    std::map<std::string, size_t> uses;
    size_t folders = 0;
    // Each round reads every path, so absurdly deep ones are taken whole.
    constexpr size_t most_rounds = 64;
    for (;; folders = folders < most_rounds ? folders + 1 : SIZE_MAX) {
        uses.clear();
        for (const auto& build : builds) ++uses[with_folders(*build.front(), folders)];
        if (uses.size() == paths.size()) break;
    }
    std::map<std::string, size_t> numbers;
    for (const auto& build : builds) {
        std::string name = with_folders(*build.front(), folders);
        if (uses[name] > 1) name += fmt::format("#{}", ++numbers[name]);
        for (Image* image : build) image->file_name_if_renamed = std::exchange(image->name, name);
    }
}

}  // namespace

void tell_images_apart(Profile& profile) {
    std::map<std::string, std::vector<std::vector<Image*>>> builds_by_name;
    std::map<std::pair<std::string, Build>, size_t> positions;
    for (Image& image : profile.images) {
        if ((image.kind != ImageKind::file && image.kind != ImageKind::python) || image.path.empty()) continue;
        const bool is_identified = !image.build_id.empty() || !image.content_hash.empty();
        auto& builds = builds_by_name[image.name];
        const Build build{image.build_id, is_identified ? image.content_hash : image.path, image.code};
        const auto [position, is_new] = positions.try_emplace({image.name, build}, builds.size());
        if (is_new) builds.emplace_back();
        builds[position->second].push_back(&image);
    }
    for (const auto& [name, builds] : builds_by_name) {
        if (builds.size() > 1) name_builds(builds);
    }
}

void tell_events_apart(std::vector<Event>& events, Diagnostics& warnings) {
    std::map<std::string, std::vector<Event*>> by_name;
    for (Event& event : events) {
        if (event.is_cost()) by_name[event.name].push_back(&event);
    }
    std::set<std::string> taken;
    for (const auto& [name, namesakes] : by_name) {
        if (namesakes.size() == 1) taken.insert(name);
    }
    for (const auto& [name, namesakes] : by_name) {
        if (namesakes.size() == 1) continue;
        const bool modes_differ = std::any_of(namesakes.begin(), namesakes.end(), [first = namesakes[0]](Event* event) {
            return event->user != first->user || event->kernel != first->kernel;
        });
        std::vector<std::string> names;
        size_t number = 1;
        for (Event* event : namesakes) {
            if (modes_differ && event->user != event->kernel) event->name += event->user ? ":u" : ":k";
            for (const std::string stem = event->name; !taken.insert(event->name).second;)
                event->name = fmt::format("{}#{}", stem, ++number);
            names.push_back(event->name);
        }
        if (number > 1)
            warnings.add(
                fmt::format("the event {} occurs more than once, so they are called {}", name, join(names, ", ")));
    }
}

}  // namespace kprof
