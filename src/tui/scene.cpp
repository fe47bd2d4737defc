#include "tui/scene.hpp"

#include "base/hash_map.hpp"
#include "base/text.hpp"

namespace kprof::tui {

u64 key_for(std::string_view name, u64 context) {
    return mix(std::hash<std::string_view>()(name) + mix(context + 1)) | 1;
}

bool has_text(std::string_view name, std::string_view lower) {
    const auto is_like = [](char c, char wanted) { return (c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) == wanted; };
    return lower.empty() || std::search(name.begin(), name.end(), lower.begin(), lower.end(), is_like) != name.end();
}

std::string symbol_for(const analysis::FunctionNames& names, FunctionId function) {
    return names.profile().functions[function].name.empty() ? names.label(function) : names.full(function);
}

analysis::Pattern pattern_for(analysis::Pattern::Subject subject, std::string name) {
    if (split_list(name) == std::vector{name} && !name.starts_with("image:") && !name.starts_with("comm:"))
        return {subject, std::move(name)};
    // It would be split, trimmed or taken for another kind, so it becomes a glob without the characters that do that.
    std::string glob;
    for (const char c : name)
        glob += contains(", :", {&c, 1}) ? "?" : (contains("*?[\\", {&c, 1}) ? "\\" : "") + std::string(1, c);
    return {subject, glob};
}

}  // namespace kprof::tui
