#include "symbolize/image_files.hpp"

#include <elf.h>

#include "base/text.hpp"
#include "binary/vdso.hpp"
#include "kernel/modules.hpp"
#include "kernel/vmlinux.hpp"
#include "symbolize/advice.hpp"

namespace kprof::symbolize {
namespace {

using binary::Need;

bool is_module(const std::string& path) {
    const auto file = contains(base_name(path), ".ko") ? binary::ElfFile::open(path) : nullptr;
    return file && file->is_relocatable();
}

std::vector<kernel::Identity> recorded_kernels(const Profile& profile) {
    std::vector<kernel::Identity> kernels;
    for (const Image& image : profile.images) {
        if (image.kind == ImageKind::kernel) kernels.push_back(identity_of(image));
    }
    for (const Origin& origin : profile.origins) {
        if (kernels.empty() || !origin.fact("kernel_build_id").empty())
            kernels.push_back(
                {origin.fact("kernel_build_id"), origin.fact("kernel_release"), origin.fact("kernel_version")});
    }
    return kernels;
}

}  // namespace

kernel::Identity identity_of(const Image& kernel) { return {kernel.build_id, kernel.release, kernel.version}; }

ImageFiles::ImageFiles(const Profile& profile, const Options& options, Diagnostics& warnings)
    : profile_(profile), options_(options), finder_(options.search) {
    std::vector<std::string> kernels;
    std::vector<std::string> binaries;
    for (const std::string& path : options.kernels) (is_module(path) ? binaries : kernels).push_back(path);
    for (const std::string& path : options.binaries)
        (base_name(path).starts_with("vmlinu") ? kernels : binaries).push_back(path);
    accept_kernels(kernels, warnings);
    for (const std::string& path : binaries) accept_binary(path, warnings);
}

void ImageFiles::accept_kernels(const std::vector<std::string>& paths, Diagnostics& warnings) {
    const std::vector<kernel::Identity> recorded = recorded_kernels(profile_);
    std::vector<kernel::KernelFile> files;
    files.reserve(paths.size());
    for (const std::string& path : paths) files.push_back(kernel::KernelFile::open(path));
    // Several traces may be of several kernels, so a file need only be one of them.
    bool any_fits = false;
    for (const kernel::KernelFile& file : files) {
        const auto fits = [&file](const kernel::Identity& kernel) {
            return kernel.compare(file.identity) != kernel::Identity::Match::different;
        };
        const auto match = std::find_if(recorded.begin(), recorded.end(), fits);
        if (match == recorded.end()) continue;
        any_fits = true;
        if (const std::string doubt = file.verify(*match, "recorded"); !doubt.empty()) warnings.add(doubt);
        file.require_symbols(*match);
        finder_.offer(file.elf);
        for (ImageId id = 0; id < profile_.images.size(); ++id) {
            const Image& image = profile_.images[id];
            const bool finder_can_tell = !image.build_id.empty() && !file.identity.build_id.empty();
            if (image.kind != ImageKind::kernel || finder_can_tell || !fits(identity_of(image))) continue;
            found_[id].files = {{Need::code, file.elf},
                                {Need::symbols, file.elf},
                                {Need::dwarf, file.elf->has_dwarf() ? file.elf : nullptr}};
        }
    }
    if (!files.empty() && !any_fits) static_cast<void>(files.front().verify(recorded.front(), "recorded"));
}

void ImageFiles::accept_binary(const std::string& path, Diagnostics& warnings) {
    const auto file = binary::ElfFile::open(path);
    if (!file) fail("cannot use {}: {}", path, open_regular(path) ? "it is not an ELF file" : describe_errno());
    std::string name = file->is_relocatable() ? kernel::module_image_name(path) : std::string(base_name(path));
    if (name.ends_with(".debug")) name.resize(name.size() - 6);
    const Image* namesake = nullptr;
    bool used = false;
    for (ImageId id = 0; id < profile_.images.size(); ++id) {
        const Image& image = profile_.images[id];
        if (evidence_of(id).matches(*file)) {
            used = true;
        } else if (image.file_name() == name && image.build_id.empty() && image.content_hash.empty()) {
            warnings.add(fmt::format("names from {} are unverified: the recording has no build-id for {}", path, name));
            // The file vouches for its own debug file.
            binary::Wanted& like_it = found_[id].wanted.emplace(wanted(id));
            like_it.build_id = file->build_id();
            like_it.content_hash = file->build_id().empty() ? file->content_hash() : "";
            like_it.paths.push_back(absolute_path(path));
            found_[id].files = {{Need::code, file}};
            used = true;
        } else if (image.file_name() == name || (namesake == nullptr && !file->is_relocatable() &&
                                                 image.kind == ImageKind::file && !is_library(image.file_name()))) {
            namesake = &image;
        }
    }
    finder_.offer(file);
    if (used) return;
    if (namesake == nullptr || (namesake->file_name() != name && is_library(name)))
        return warnings.add(fmt::format("{} is not used: no sample is in it", path));
    const std::string reason =
        binary::same_build_id(namesake->build_id, file->build_id())
            ? ": " + evidence_of(static_cast<ImageId>(namesake - profile_.images.data())).mismatch(*file)
            : "";
    const auto describe = [](const std::string& build_id) {
        return build_id.empty() ? "(no build-id; compared by content)" : build_id;
    };
    throw Error(
        fmt::format("{} is not the {} that was recorded{}\n  recorded  {}  {}\n  file      {}\nName the build that was "
                    "running, or leave it out to use the names in the trace.",
                    path, namesake->name, reason, describe(namesake->build_id), namesake->release,
                    describe(file->build_id())),
        Error::Kind::wrong_build);
}

binary::Wanted ImageFiles::evidence_of(ImageId id) {
    const Image& image = profile_.images[id];
    binary::Wanted evidence{
        .name = image.name, .build_id = image.build_id, .content_hash = image.content_hash, .code = image.code};
    if (image.kind != ImageKind::file || image.addressing != Addressing::link) return evidence;
    if (recorded_names_.empty()) {
        for (FunctionId each = 0; each < profile_.functions.size(); ++each) {
            const Function& function = profile_.functions[each];
            auto& named = recorded_names_[function.image];
            if (!function.name.empty() && function.start != no_address) named.push_back(each);
        }
    }
    for (const FunctionId each : recorded_names_[id])
        evidence.functions.emplace(profile_.functions[each].start, profile_.functions[each].name);
    return evidence;
}

binary::Wanted ImageFiles::wanted(ImageId id) {
    const Image& image = profile_.images[id];
    if (image.kind == ImageKind::kernel) return kernel::wanted_vmlinux(identity_of(image), options_.search.debug_root);
    if (image.kind == ImageKind::module) {
        binary::Wanted module = kernel::wanted_module(image.name, image.build_id, image.release, options_.search);
        if (image.path.starts_with('/')) module.paths.push_back(image.path);
        return module;
    }
    binary::Wanted file = evidence_of(id);
    file.file_names = {image.file_name()};
    if (image.kind == ImageKind::file) file.paths.push_back(image.path);
    return file;
}

std::shared_ptr<binary::ElfFile> ImageFiles::file(ImageId image, Need need) {
    Found& found = found_[image];
    if (const auto known = found.files.find(need); known != found.files.end()) return known->second;
    const Image& description = profile_.images[image];
    if (!found.wanted && description.build_id.empty() && description.content_hash.empty()) return nullptr;
    if (!found.wanted) found.wanted = wanted(image);
    if (description.kind == ImageKind::vdso) finder_.offer(binary::own_vdso());
    const auto code = need != Need::code && description.kind == ImageKind::file ? file(image, Need::code) : nullptr;
    return found.files[need] = finder_.find(*found.wanted, need, code);
}

binary::Binary* ImageFiles::binary(ImageId image) {
    if (!found_[image].binary) {
        const auto symbols = file(image, Need::symbols);
        // A user's program may have been patched since its symbols were split off.
        const bool prefers_what_ran = profile_.images[image].kind == ImageKind::file;
        const auto code = symbols && symbols->has_code() && !prefers_what_ran ? symbols : file(image, Need::code);
        const auto rules = profile_.images[image].space == Space::user ? binary::SymbolTable::Rules::user
                                                                       : binary::SymbolTable::Rules::kernel;
        found_[image].binary = code || symbols ? std::make_unique<binary::Binary>(code, symbols, rules) : nullptr;
    }
    return found_[image].binary->get();
}

std::optional<LinkAddress> ImageFiles::module_address(ImageId image, u64 address) {
    const binary::Binary* module = binary(image);
    if (module == nullptr) return std::nullopt;
    const auto& loaded = profile_.images[image].sections;
    // Without the addresses that only root may read, the file's own layout follows the kernel's rule.
    if (loaded.empty()) return LinkAddress{address};
    for (const binary::Section& section : module->file().sections()) {
        const auto start = loaded.find(section.name);
        if (section.is_code() && start != loaded.end() && address - start->second < section.size)
            return section.address + (address - start->second);
    }
    return std::nullopt;
}

std::optional<LinkAddress> ImageFiles::link_address(ImageId image, u64 address) {
    const Addressing addressing = profile_.images[image].addressing;
    if (address == no_address || addressing == Addressing::runtime || addressing == Addressing::anchor)
        return std::nullopt;
    if (addressing == Addressing::link) return LinkAddress{address};
    if (addressing == Addressing::start) return module_address(image, address);
    if (addressing == Addressing::file_offset) {
        const auto code = file(image, Need::code);
        return code ? code->to_link({address}) : std::nullopt;
    }
    auto& base = found_[image].kernel_base;
    if (!base) {
        const auto vmlinux = file(image, Need::symbols);
        base = vmlinux ? kernel::find_base_symbol(*vmlinux, addressing == Addressing::text ? "_text" : "_stext")
                       : std::nullopt;
    }
    return *base ? std::optional(**base + address) : std::nullopt;
}

bool ImageFiles::was_rebuilt(ImageId image) {
    return !file(image, Need::code) &&
           std::any_of(attempts().begin(), attempts().end(), [&](const binary::Attempt& attempt) {
               return attempt.image == profile_.images[image].name &&
                      attempt.outcome == binary::Attempt::Outcome::other_build;
           });
}

std::string ImageFiles::advice(ImageId image, Need need) const {
    return advice_for_file(profile_, profile_.images[image], need, options_);
}

}  // namespace kprof::symbolize
