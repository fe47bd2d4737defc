#include "analysis/code_kinds.hpp"

namespace kprof::analysis {

CodeKind kind_of_code(const Image& image) {
    if (image.kind == ImageKind::python) return CodeKind::python;
    if (image.kind == ImageKind::guest)
        return image.space == Space::user ? CodeKind::guest_user : CodeKind::guest_kernel;
    if (image.space != Space::user) return image.space == Space::kernel ? CodeKind::kernel : CodeKind::module;
    if (image.name == unknown_name) return CodeKind::unknown;
    if (image.kind == ImageKind::anonymous) return CodeKind::generated;
    return is_library(image.file_name()) || image.kind == ImageKind::vdso ? CodeKind::library : CodeKind::program;
}

std::optional<CodeKind> kind_of_context(Context context) {
    if (context == Context::task || context == Context::guest) return std::nullopt;
    return context == Context::idle      ? CodeKind::idle
           : context == Context::softirq ? CodeKind::softirq
                                         : CodeKind::hardirq;
}

std::vector<std::pair<std::string, double>> split_by_kind(const Selection& selection) {
    const Profile& profile = selection.profile();
    std::vector<double> by_image(profile.images.size());
    std::vector<double> by_function(profile.functions.size());
    std::vector<std::pair<std::string, double>> kinds;
    kinds.reserve(code_kinds.size());
    for (const std::string_view kind : code_kinds) kinds.emplace_back(kind, 0);
    for (const Sample* sample : selection.samples) {
        const std::optional<CodeKind> kind = kind_of_context(sample->context);
        (kind ? kinds[static_cast<size_t>(*kind)].second
              : by_function[selection.names.identity_of_frame(profile.leaf(sample->stack))]) += sample->weight;
    }
    for (FunctionId id = 0; id < by_function.size(); ++id) by_image[profile.functions[id].image] += by_function[id];
    for (size_t id = 0; id < by_image.size(); ++id)
        kinds[static_cast<size_t>(kind_of_code(profile.images[id]))].second += by_image[id];
    std::erase_if(kinds, [](const auto& kind) { return kind.second == 0; });
    return kinds;
}

}  // namespace kprof::analysis
