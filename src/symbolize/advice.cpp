#include "symbolize/advice.hpp"

#include "base/environment.hpp"
#include "base/text.hpp"
#include "symbolize/image_files.hpp"

namespace kprof::symbolize {
namespace {

enum class Family { unknown, debian, red_hat, alpine };

Family family_by_path(std::string_view path) {
    if (contains(path, "/lib/") && contains(path, "-linux-gnu") && contains(path.substr(path.find("-linux-gnu")), "/"))
        return Family::debian;
    if (path.starts_with("/usr/lib64/") || path.starts_with("/lib64/")) return Family::red_hat;
    return path.starts_with("/lib/ld-musl-") ? Family::alpine : Family::unknown;
}

bool is_packaged(std::string_view path) {
    return (path.starts_with("/usr/") && !path.starts_with("/usr/local/") && !path.starts_with("/usr/src/")) ||
           path.starts_with("/lib") || path.starts_with("/bin/") || path.starts_with("/sbin/");
}

/// The recorded system may be another machine or a container, so it is told by where it keeps its libraries.
Family family_of(const Profile& profile, const Image& image) {
    if (family_by_path(image.path) != Family::unknown) return family_by_path(image.path);
    Family family = Family::unknown;
    for (const Image& other : profile.images) {
        const Family its = is_packaged(other.path) ? family_by_path(other.path) : Family::unknown;
        if (its != Family::unknown && family != Family::unknown && its != family) return Family::unknown;
        if (its != Family::unknown) family = its;
    }
    return family;
}

std::string debug_package_of(const Profile& profile, const Image& image) {
    const std::string& name = image.file_name();
    const bool is_glibc = name.starts_with("libc.so.6") || name.starts_with("ld-linux") || name.starts_with("libm.so");
    switch (family_of(profile, image)) {
        case Family::debian:
            return is_glibc ? "libc6-dbg" : "its -dbgsym package";
        case Family::red_hat:
            return is_glibc ? "glibc-debuginfo" : "its -debuginfo package";
        case Family::alpine:
            return name.starts_with("ld-musl") ? "musl-dbg" : "its -dbg package";
        default:
            return "its distribution's debug package for it";
    }
}

}  // namespace

std::string advice_for_file(const Profile& profile, const Image& image, binary::Need need, const Options& options) {
    const auto to_name = [&options](std::string_view what) {
        return options.names_places() ? fmt::format("put {} where it was looked for", what)
                                      : fmt::format("name the folder of {} with -p", what);
    };
    const std::string package = identity_of(image).debug_package();
    if (image.kind == ImageKind::kernel)
        return fmt::format(
            "install {}{}", package,
            options.kernels.empty() ? ", or name its vmlinux with -k" : ", whose vmlinux has all that is needed");
    if (image.kind == ImageKind::module && !image.out_of_tree)
        return fmt::format("install {}, or {}", package, to_name("the module"));
    if (need == binary::Need::code) return to_name("the build that was recorded");
    if (image.kind == ImageKind::module) return to_name("the module's unstripped .ko, built with -g,");
    const auto is_gos = [&](const Function& function) {
        return &profile.images[function.image] == &image && function.name.starts_with("runtime.");
    };
    const bool is_go = std::any_of(profile.functions.begin(), profile.functions.end(), is_gos);
    if (!is_packaged(image.path))
        return fmt::format("build it {}, or {}", is_go ? "without the linker's -s and -w" : "with -g",
                           to_name("its debug file"));
    const bool may_download = family_of(profile, image) != Family::alpine && environment("DEBUGINFOD_URLS").empty();
    return fmt::format("install {}{}", debug_package_of(profile, image),
                       may_download ? ", or set DEBUGINFOD_URLS" : "");
}

std::string advice_for_source(const Profile& profile, const Image& image, const std::string& path, bool has_map) {
    if (path.starts_with("/rustc/"))
        return fmt::format(
            "run `rustup component add rust-src`, and add --source-map {}=$(rustc --print "
            "sysroot)/lib/rustlib/src/rust",
            path.substr(0, path.find('/', 7)));
    std::string where = has_map ? "no --source-map leads to it: OLD must be the start of that path"
                                : "say where it is with --source-map OLD=NEW";
    if (image.kind == ImageKind::python) return where;
    const bool is_debians = image.space == Space::user
                                ? is_packaged(image.path) && family_of(profile, image) == Family::debian
                                : !image.out_of_tree && identity_of(image).debug_package().starts_with("linux-image");
    return is_debians && !has_map ? "fetch it (`apt-get source PACKAGE`), and " + where : where;
}

}  // namespace kprof::symbolize
