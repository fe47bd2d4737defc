#include "analysis/function_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "base/text.hpp"
#include "binary/demangle.hpp"

namespace kprof::analysis {
namespace {

/// What a function is called: its name or, without one, its start.
std::pair<std::string_view, u64> label_of(const Function& function) {
    return {function.name, function.name.empty() ? function.start : 0};
}

auto build_of(const Image& image) { return std::tie(image.name, image.build_id, image.content_hash, image.code); }

/// Namesakes side by side, by build and then by address. An inlined copy has no start, and comes before the others.
std::vector<FunctionId> by_label_and_build(const Profile& profile) {
    const auto place = [&profile](FunctionId id) {
        const Function& function = profile.functions[id];
        return std::tuple(build_of(profile.images[function.image]), function.start != no_address, function.start, id);
    };
    // The order of the labels is of no account, and long names are slow to compare.
    std::vector<size_t> hashes;
    hashes.reserve(profile.functions.size());
    for (const Function& function : profile.functions) hashes.push_back(std::hash<std::string>()(function.name));
    std::vector<FunctionId> order(profile.functions.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](FunctionId a, FunctionId b) {
        if (hashes[a] != hashes[b]) return hashes[a] < hashes[b];
        const auto by_label = label_of(profile.functions[a]) <=> label_of(profile.functions[b]);
        return std::is_neq(by_label) ? std::is_lt(by_label) : place(a) < place(b);
    });
    return order;
}

/// The first function that was offered with this ordinal.
FunctionId first_with(size_t ordinal, FunctionId offered, std::vector<FunctionId>& firsts) {
    if (ordinal == firsts.size()) firsts.push_back(offered);
    return firsts[ordinal];
}

}  // namespace

FunctionNames::FunctionNames(const Profile& profile, bool always_full)
    : profile_(profile),
      always_full_(always_full),
      identities_(profile.functions.size()),
      symbols_(profile.functions.size()),
      full_(profile.functions.size()),
      brief_(profile.functions.size()) {
    const std::vector<FunctionId> order = by_label_and_build(profile);
    for (auto first = order.begin(); first != order.end();) {
        const auto end = std::find_if(first, order.end(), [&](FunctionId id) {
            return label_of(profile.functions[id]) != label_of(profile.functions[*first]);
        });
        identify_namesakes({first, end});
        first = end;
    }
    frame_identities_.reserve(profile.frames.size());
    for (const Frame& frame : profile.frames) frame_identities_.push_back(identities_[frame.function]);
}

/// Within one build, namesakes are numbered by address; across builds, equal numbers are taken to be the same.
void FunctionNames::identify_namesakes(std::span<const FunctionId> namesakes) {
    identities_[namesakes.front()] = symbols_[namesakes.front()] = namesakes.front();
    if (namesakes.size() == 1) return;
    std::vector<FunctionId> in_any_image{namesakes.front()};
    std::vector<FunctionId> in_this_image{namesakes.front()};
    size_t ordinal = 0;
    for (size_t i = 1; i < namesakes.size(); ++i) {
        const FunctionId id = namesakes[i];
        const FunctionId previous = namesakes[i - 1];
        const u64 previous_start = profile_.functions[previous].start;
        if (image(id).name != image(previous).name) in_this_image.clear();
        if (build_of(image(id)) != build_of(image(previous))) {
            ordinal = 0;
        } else if (previous_start != no_address && previous_start != profile_.functions[id].start) {
            ++ordinal;
        }
        identities_[id] = first_with(ordinal, id, in_this_image);
        symbols_[id] = first_with(ordinal, id, in_any_image);
    }
}

const std::string& FunctionNames::full(FunctionId function) const {
    std::string& name = full_[function];
    if (!name.empty()) return name;
    const Function& entry = profile_.functions[function];
    if (image(function).kind == ImageKind::python && !entry.name.empty()) return entry.name;
    if (!entry.name.empty()) return name = binary::demangle(entry.name);
    return name = entry.start == no_address ? std::string(unknown_name) : fmt::format("{:#x}", entry.start);
}

const std::string& FunctionNames::brief(FunctionId function) const {
    std::string& name = brief_[function];
    return name.empty() ? name = shorten(full(function), image(function)) : name;
}

std::string FunctionNames::shorten(const std::string& name, const Image& image) const {
    // What Python or a JIT compiler calls its code is no C++, whatever it looks like.
    return always_full_ || image.kind == ImageKind::anonymous || image.kind == ImageKind::python
               ? name
               : binary::shorten(name);
}

std::string FunctionNames::label(FunctionId function) const {
    const std::string& name = profile_.functions[function].name;
    const bool is_like_many = image(function).kind == ImageKind::python && name.starts_with('<');
    const bool says_enough = !(name.empty() || is_like_many) || image(function).name == unknown_name;
    return says_enough ? brief(function) : fmt::format("{} in {}", brief(function), image(function).name);
}

const std::vector<std::optional<CutReason>>& FunctionNames::cut_stacks() const {
    if (cut_stacks_.empty()) cut_stacks_ = profile_.cut_stacks();
    return cut_stacks_;
}

const std::vector<u8>& FunctionNames::outermost_calls() const {
    if (!outermost_calls_.empty()) return outermost_calls_;
    const std::vector<StackNode>& stacks = profile_.stacks;
    outermost_calls_.resize(stacks.size());
    std::vector<u32> calls(profile_.functions.size());
    // The counts are of the stack before, which mostly shares its outer frames.
    for (StackId id = 1; id < stacks.size(); ++id) {
        for (StackId had = id - 1, wanted = stacks[id].caller; had != wanted;) {
            StackId& higher = had > wanted ? had : wanted;
            calls[frame_identities_[stacks[higher].frame]] += had > wanted ? ~0U : 1U;
            higher = stacks[higher].caller;
        }
        outermost_calls_[id] = calls[frame_identities_[stacks[id].frame]]++ == 0 ? 1 : 0;
    }
    return outermost_calls_;
}

bool FunctionNames::is_literal(const std::string& glob) const {
    if (glob.find_first_of("*?[") == std::string::npos) return false;
    const auto [entry, is_new] = full_names_.try_emplace(glob);
    for (FunctionId id = 0; is_new && !entry->second && id < profile_.functions.size(); ++id)
        entry->second = full(id) == glob;
    return entry->second;
}

bool FunctionNames::matches(const std::string& glob, FunctionId function) const {
    if (is_literal(glob)) return full(function) == glob;
    const std::string& linkers = profile_.functions[function].name;
    if (linkers.empty() ? glob == label(function) : glob_match(glob, linkers)) return true;
    if (glob_match(glob, full(function)) ||
        glob_match(glob, always_full_ ? binary::shorten(full(function)) : brief(function)))
        return true;
    const bool has_parts =
        contains(linkers, binary::alternative_mark) || linkers.ends_with(')') || linkers.starts_with("_D");
    return has_parts && image(function).has_file() && name_matches(glob, linkers);
}

bool FunctionNames::is_clone_of(const std::string& glob, FunctionId function) const {
    const std::string& linkers = profile_.functions[function].name;
    const bool may_be_clone = contains(linkers, ".") && image(function).kind != ImageKind::python;
    const std::string origin = may_be_clone ? binary::without_clone_suffix(linkers) : "";
    if (origin.empty() || origin == linkers) return false;
    return is_literal(glob) ? binary::demangle(origin) == glob : name_matches(glob, origin);
}

bool name_matches(const std::string& glob, const std::string& name) {
    const std::vector<std::string> spellings = binary::spellings(name);
    return std::any_of(spellings.begin(), spellings.end(),
                       [&](const std::string& each) { return glob_match(glob, each); });
}

std::string FunctionNames::did_you_mean(const std::string& wrong) const {
    std::vector<std::string> known;
    for (FunctionId id = cut_function + 1; id < profile_.functions.size(); ++id) known.push_back(brief(id));
    return kprof::did_you_mean(wrong, known);
}

}  // namespace kprof::analysis
