#include "symbolize/inlined_functions.hpp"

#include "base/text.hpp"
#include "binary/demangle.hpp"

namespace kprof::symbolize {
namespace {

/// A mangled name with external linkage is one function's, wherever it is declared.
bool is_unique(std::string_view name) {
    return name.starts_with("_R") ||
           (name.starts_with("_Z") && !name.starts_with("_ZL") && !contains(name, "_GLOBAL__N"));
}

}  // namespace

void InlinedFunctions::note(FunctionId host, std::span<const binary::SourcePlace> places) {
    const Function& function = profile_.functions[host];
    for (const binary::SourcePlace& place : places) {
        const binary::Declaration* declaration = place.declaration;
        const bool is_host = &place == &places.back() && binary::without_clone_suffix(function.name) == function.name &&
                             !function.name.empty() && !contains(function.name, binary::alternative_mark);
        if (declaration == nullptr || is_unique(declaration->name) || !noted_.emplace(declaration, is_host).second)
            continue;
        auto& own_code =
            places_by_name_[{function.image, declaration->name}][{base_name(declaration->file), declaration->line}];
        if (is_host && !own_code) own_code = host;
    }
}

FunctionId InlinedFunctions::function_of(ImageId image, const binary::SourcePlace& place) {
    if (place.declaration == nullptr) return interner_.function(image, place.function);
    const auto [entry, is_new] = decided_.try_emplace(place.declaration);
    if (!is_new) return entry->second;
    const binary::Declaration& declaration = *place.declaration;
    if (is_unique(declaration.name)) return entry->second = interner_.function(image, declaration.name);
    const auto& namesakes = places_by_name_.at({image, declaration.name});
    if (const auto own_code = namesakes.at({base_name(declaration.file), declaration.line}))
        return entry->second = *own_code;
    const std::string suffix =
        namesakes.size() > 1 ? fmt::format(" ({}:{})", base_name(declaration.file), declaration.line) : "";
    return entry->second = interner_.function(image, declaration.name + suffix);
}

}  // namespace kprof::symbolize
