#include "formats/pprof_pruning.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "base/error.hpp"

namespace kprof::formats {
namespace {

/// Without its arguments, and without the dot that PowerPC puts before a function.
std::string_view bare_name(std::string_view name) {
    if (name.starts_with('.')) name.remove_prefix(1);
    for (size_t bracket = name.find('('); bracket != std::string_view::npos; bracket = name.find('(', bracket + 1)) {
        const bool belongs_to_name = name.substr(bracket).starts_with("(anonymous namespace)") ||
                                     (name.substr(0, bracket).ends_with("operator") && name.substr(bracket, 2) == "()");
        if (!belongs_to_name) return name.substr(0, bracket);
    }
    return name;
}

}  // namespace

Pruning::Pruning(Profile& profile, const std::string& drop, const std::string& keep) : profile_(profile) {
    if (drop.empty()) return;
    drop_ = std::make_unique<RE2>(drop, RE2::Quiet);
    keep_ = std::make_unique<RE2>(keep, RE2::Quiet);
    if (drop_->ok() && keep_->ok()) return;
    profile.warnings.add(fmt::format("its drop_frames was not applied, since {} is no usable regular expression",
                                     drop_->ok() ? "its keep_frames" : "that"));
    drop_.reset();
}

Pruning::~Pruning() = default;

void Pruning::introduce(FunctionId function, std::string_view readable_name) {
    if (!drop_ || readable_name.empty()) return;
    is_dropped_.resize(profile_.functions.size());
    if (is_dropped_[function]) return;
    const std::string name(bare_name(readable_name));
    is_dropped_[function] = RE2::FullMatch(name, *drop_) && !RE2::FullMatch(name, *keep_);
}

void Pruning::apply(std::vector<FrameId>& frames) const {
    if (!drop_) return;
    const auto matches = [this](FrameId frame) {
        const FunctionId function = profile_.frames[frame].function;
        return function < is_dropped_.size() && is_dropped_[function].value_or(false);
    };
    // Matches at the root stay, or a runtime's entry point would take the whole stack with it.
    frames.erase(std::find_if(std::find_if_not(frames.begin(), frames.end(), matches), frames.end(), matches),
                 frames.end());
}

}  // namespace kprof::formats
