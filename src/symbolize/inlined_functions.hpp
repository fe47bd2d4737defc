#pragma once

#include <set>
#include <span>

#include "binary/debug_info.hpp"
#include "profile/interner.hpp"

namespace kprof::symbolize {

/// Decides which function each inlined copy is of. Static functions, overloads and lambdas may share a name, and only
/// their places in the source tell them apart.
class InlinedFunctions {
public:
    InlinedFunctions(const Profile& profile, Interner& interner) : profile_(profile), interner_(interner) {}

    /// For every frame, before the first question.
    void note(FunctionId host, std::span<const binary::SourcePlace> places);
    FunctionId function_of(ImageId image, const binary::SourcePlace& place);

private:
    /// The name of a file without its folder, which units spell differently, and a line.
    using Place = std::pair<std::string_view, u32>;

    const Profile& profile_;
    Interner& interner_;
    std::set<std::pair<const binary::Declaration*, bool>> noted_;
    /// Each place has the function's own code, if it has any with samples.
    std::map<std::pair<ImageId, std::string_view>, std::map<Place, std::optional<FunctionId>>> places_by_name_;
    std::map<const binary::Declaration*, FunctionId> decided_;
};

}  // namespace kprof::symbolize
