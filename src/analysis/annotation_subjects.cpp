#include "analysis/annotation_subjects.hpp"

#include "base/text.hpp"
#include "binary/demangle.hpp"
#include "profile/python_stacks.hpp"

namespace kprof::analysis {
namespace {

/// For each function, the one that it is the cold part of, or else itself.
std::vector<FunctionId> owners_of(const Profile& profile) {
    std::map<std::pair<ImageId, std::string_view>, std::vector<FunctionId>> namesakes;
    for (const Function& function : profile.functions) {
        if (without_cold(function.name) != function.name) namesakes[{function.image, without_cold(function.name)}];
    }
    for (FunctionId id = 0; id < profile.functions.size(); ++id) {
        const auto hot = namesakes.find({profile.functions[id].image, profile.functions[id].name});
        if (hot != namesakes.end()) hot->second.push_back(id);
    }
    std::vector<FunctionId> owners;
    for (FunctionId id = 0; id < profile.functions.size(); ++id) {
        const auto hot = namesakes.find({profile.functions[id].image, without_cold(profile.functions[id].name)});
        const bool is_python = profile.images[profile.functions[id].image].kind == ImageKind::python;
        owners.push_back(!is_python && hot != namesakes.end() && hot->second.size() == 1 ? hot->second.front() : id);
    }
    return owners;
}

/// An inlined frame counts as that of the function whose code it is in, which has the same address. A line of Python
/// does little but call native code, so it counts with that; `natives_too` counts such code for itself as well.
std::map<FrameId, Amount> sampled_frames(const Selection& selection, bool natives_too = true) {
    const Profile& profile = selection.profile();
    const std::vector<FrameId> python = innermost_frames(profile, python_functions(profile));
    std::map<FrameId, Amount> leaves;
    for (const Sample* sample : selection.samples) {
        if (const FrameId line = python[sample->stack]; profile.is_python(line)) {
            leaves[line].add(*sample);
            if (!natives_too || line == profile.leaf(sample->stack)) continue;
        }
        StackId stack = sample->stack;
        while (profile.frames[profile.leaf(stack)].inlined && profile.stacks[stack].caller != empty_stack)
            stack = profile.stacks[stack].caller;
        leaves[profile.leaf(stack)].add(*sample);
    }
    return leaves;
}

template <typename Key>
std::vector<Subject> subjects_in(std::map<Key, Subject>& by_key) {
    std::vector<Subject> subjects;
    subjects.reserve(by_key.size());
    for (auto& [key, subject] : by_key) subjects.push_back(std::move(subject));
    return subjects;
}

}  // namespace

std::string_view without_cold(std::string_view name) {
    return name.substr(0, std::min(name.rfind(".cold."), name.ends_with(".cold") ? name.size() - 5 : name.size()));
}

std::span<const binary::SourcePlace> Subject::own_places(std::span<const binary::SourcePlace> places) const {
    const auto is_own = [this](const binary::SourcePlace& place) {
        return place.function == inlined_name && place.file == inlined_file;
    };
    while (!inlined_name.empty() && !places.empty() && !is_own(places.back())) places = places.first(places.size() - 1);
    return places;
}

std::vector<Subject> function_subjects(const Selection& selection, const std::string& glob, bool source) {
    const Profile& profile = selection.profile();
    const std::vector<FunctionId> owners = owners_of(profile);
    std::map<FunctionId, Subject> subjects;
    for (FunctionId id = cut_function + 1; id < profile.functions.size() && !glob.empty(); ++id) {
        if (selection.names.matches(glob, id) || selection.names.is_clone_of(glob, id))
            subjects[owners[id]] = {.function = owners[id], .frames = {{owners[id], {}}}};
    }
    for (const auto& [frame, amount] : sampled_frames(selection, !glob.empty() || !source)) {
        const FunctionId function = owners[profile.frames[frame].function];
        if (!glob.empty() ? !subjects.contains(function) : !source && profile.is_python(frame)) continue;
        Subject& subject = subjects[function];
        subject.function = function;
        subject.total += subject.frames[function][frame] = amount;
    }
    return subjects_in(subjects);
}

std::vector<Subject> inlined_subjects(const Selection& selection, const std::string& glob, symbolize::Lines& lines,
                                      symbolize::ImageFiles& files, std::vector<std::string>& others) {
    std::map<std::string, bool> verdicts;
    const auto matches = [&](const std::string& name) {
        const auto [verdict, is_new] = verdicts.try_emplace(name);
        if (!is_new) return verdict->second;
        verdict->second = name_matches(glob, name);
        if (!verdict->second) others.push_back(binary::shorten(binary::demangle(name)));
        return verdict->second;
    };
    const Profile& profile = selection.profile();
    const std::vector<FunctionId> owners = owners_of(profile);
    std::map<std::tuple<ImageId, std::string, std::string>, Subject> subjects;
    for (const auto& [frame, amount] : sampled_frames(selection)) {
        const ImageId image = profile.function_of(frame).image;
        if (!profile.images[image].has_file() || lines.debug_info(image) == nullptr) continue;
        const FunctionId host = owners[profile.frames[frame].function];
        for (const binary::SourcePlace& place :
             lines.at(image, files.link_address(image, profile.frames[frame].address))) {
            if (place.function.empty() || !matches(place.function)) continue;
            Subject& subject =
                subjects.try_emplace({image, place.function, place.file}, Subject{host, place.function, place.file})
                    .first->second;
            // A function can be inlined into itself.
            if (subject.frames[host].emplace(frame, amount).second) subject.total += amount;
        }
    }
    return subjects_in(subjects);
}

}  // namespace kprof::analysis
