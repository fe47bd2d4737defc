#include "analysis/names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "base/text.hpp"
#include "binary/demangle.hpp"

namespace kprof::analysis {

Names::Names(const Profile& profile, bool always_full)
    : profile_(profile),
      always_full_(always_full),
      identities_(profile.functions.size()),
      symbols_(profile.functions.size()),
      full_(profile.functions.size()),
      brief_(profile.functions.size()) {
    const std::vector<Function>& functions = profile.functions;
    const auto label = [&](FunctionId id) {
        return std::pair<std::string_view, u64>(functions[id].name,
                                                functions[id].name.empty() ? functions[id].start : 0);
    };
    const auto build = [&](FunctionId id) {
        return std::tie(image(id).name, image(id).build_id, image(id).content_hash);
    };
    // Adding one puts an inlined instance, which has no start, beside the first real one.
    std::vector<FunctionId> order(functions.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](FunctionId a, FunctionId b) {
        if (const auto by_label = label(a) <=> label(b); std::is_neq(by_label)) return std::is_lt(by_label);
        return std::tuple(build(a), functions[a].start + 1, a) < std::tuple(build(b), functions[b].start + 1, b);
    });

    // Within one build, namesakes are numbered by address; across builds, equal numbers are taken to be the same.
    std::vector<FunctionId> in_any_image;
    std::vector<FunctionId> in_this_image;
    size_t ordinal = 0;
    for (size_t i = 0; i < order.size(); ++i) {
        const FunctionId id = order[i];
        const FunctionId previous = order[std::max<size_t>(i, 1) - 1];
        const bool new_label = label(id) != label(previous);
        if (new_label) in_any_image.clear();
        if (new_label || image(id).name != image(previous).name) in_this_image.clear();
        if (new_label || build(id) != build(previous)) {
            ordinal = 0;
        } else if (functions[id].start != functions[previous].start && functions[previous].start != no_address) {
            ++ordinal;
        }
        if (ordinal == in_this_image.size()) in_this_image.push_back(id);
        if (ordinal == in_any_image.size()) in_any_image.push_back(id);
        identities_[id] = in_this_image[ordinal];
        symbols_[id] = in_any_image[ordinal];
    }
}

const std::string& Names::full(FunctionId function) const {
    std::string& name = full_[function];
    if (!name.empty()) return name;
    const Function& entry = profile_.functions[function];
    if (!entry.name.empty()) return name = binary::demangle(entry.name);
    return name = entry.start == no_address ? std::string(unknown_name) : fmt::format("{:#x}", entry.start);
}

const std::string& Names::brief(FunctionId function) const {
    std::string& name = brief_[function];
    return name.empty() ? name = shorten(full(function), image(function)) : name;
}

std::string Names::shorten(const std::string& name, const Image& image) const {
    // What a JIT compiler calls its code is no C++, whatever it looks like.
    return always_full_ || image.kind == ImageKind::anonymous ? name : binary::shorten(name);
}

std::string Names::label(FunctionId function) const {
    const bool says_enough = !profile_.functions[function].name.empty() || image(function).name == unknown_name;
    return says_enough ? brief(function) : fmt::format("{} in {}", brief(function), image(function).name);
}

bool Names::is_full_name(const std::string& glob) const {
    const auto [entry, is_new] = full_names_.try_emplace(glob);
    for (FunctionId id = 0; is_new && !entry->second && id < profile_.functions.size(); ++id)
        entry->second = full(id) == glob;
    return entry->second;
}

bool Names::matches(const std::string& glob, FunctionId function) const {
    if (glob.find_first_of("*?[") != std::string::npos && is_full_name(glob)) return full(function) == glob;
    const std::string& linkers = profile_.functions[function].name;
    if (!linkers.empty() && glob_match(glob, linkers)) return true;
    return glob_match(glob, full(function)) ||
           glob_match(glob, always_full_ ? binary::shorten(full(function)) : brief(function));
}

std::string Names::suggest_for(const std::string& wrong) const {
    std::vector<std::string> known;
    for (FunctionId id = cut_function + 1; id < profile_.functions.size(); ++id) known.push_back(brief(id));
    return suggest(wrong, known);
}

}  // namespace kprof::analysis
