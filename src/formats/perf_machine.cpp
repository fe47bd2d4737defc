#include "formats/perf_machine.hpp"

#include "base/environment.hpp"
#include "base/text.hpp"
#include "binary/vdso.hpp"
#include "kernel/identity.hpp"
#include "kernel/kallsyms.hpp"
#include "kernel/modules.hpp"

namespace kprof::formats {
namespace {

using binary::ElfFile;

std::string build_id_of(const PerfHeader& header, const events::MapRecord& mapping) {
    const auto listed = header.build_ids.find(mapping.path);
    return mapping.build_id.empty() && listed != header.build_ids.end() ? listed->second : mapping.build_id;
}

binary::SearchOptions without_downloads(binary::SearchOptions options) {
    // Every mapped file is looked for here, sampled or not. Those that matter are asked for later.
    options.debuginfod = nullptr;
    return options;
}

}  // namespace

bool is_this_machine(const PerfHeader& header, const SystemRoots& roots) {
    return header.fact("host") == read_line(roots.proc + "/sys/kernel/hostname") &&
           header.fact("kernel_release") == read_line(roots.proc + "/sys/kernel/osrelease") &&
           !header.fact("host").empty();
}

RecordedImages::RecordedImages(const PerfHeader& header, const symbolize::Options& options, const std::string& program)
    : header_(header), options_(options), finder_(without_downloads(options.search)) {
    for (const std::string& path : options.binaries) finder_.offer(ElfFile::open(path));
    if (!program.empty()) finder_.offer(ElfFile::open(program));
}

std::shared_ptr<ElfFile> RecordedImages::find_unverified(const events::MapRecord& mapping) {
    std::vector<std::string> places = finder_.in_search_folders({std::string(base_name(mapping.path))});
    if (!options_.search.symfs.empty()) places.push_back(options_.search.symfs + mapping.path);
    for (const std::string& place : places) {
        if (auto file = ElfFile::open(place)) return file;
    }
    // A file that merely has the same path is used only with some sign that it is the same file.
    const auto local = ElfFile::open(mapping.path);
    const bool likely = local && (mapping.inode != 0 ? local->status().st_ino == mapping.inode
                                                     : is_this_machine(header_, options_.roots));
    return likely ? local : nullptr;
}

collect::OpenedImage RecordedImages::find(const events::MapRecord& mapping) {
    collect::OpenedImage image{.build_id = build_id_of(header_, mapping)};
    const std::string path = collect::plain_path(mapping);
    binary::Wanted wanted{std::string(base_name(path)), image.build_id, "", {path}, {std::string(base_name(path))}};
    if (const std::string home = environment("HOME"); !home.empty() && image.build_id.size() > 2) {
        wanted.paths.push_back(
            fmt::format("{}/.debug/.build-id/{}/{}/elf", home, image.build_id.substr(0, 2), image.build_id.substr(2)));
    }
    image.code = image.build_id.empty() ? find_unverified(mapping) : finder_.find(wanted, binary::Need::code);
    if (!image.code) {
        Descriptor local = image.build_id.empty() && mapping.inode != 0 && is_this_machine(header_, options_.roots)
                               ? open_regular(path)
                               : Descriptor();
        if (local && local.status().st_ino == mapping.inode)
            image.archive = std::make_shared<binary::Archive>(std::move(local), path);
        return image;
    }
    image.stands_in =
        image.code->path() != path || (mapping.inode != 0 && image.code->status().st_ino != mapping.inode);
    if (image.build_id.empty()) unverified_.insert(path);
    wanted.build_id = image.build_id = image.code->build_id();
    if (image.code->may_have_debug_file()) image.debug = finder_.find(wanted, binary::Need::symbols, image.code);
    const bool is_one_file = image.debug == image.code;
    image.code = for_one_user(image.code);
    image.debug = is_one_file ? image.code : for_one_user(image.debug);
    return image;
}

/// Each path is unwound under a lock of its own, so a file that the user named can't serve two.
std::shared_ptr<ElfFile> RecordedImages::for_one_user(const std::shared_ptr<ElfFile>& file) {
    if (!file || in_use_.insert(file).second) return file;
    const auto again = ElfFile::open(file->path());
    return again && again->build_id() == file->build_id() ? again : nullptr;
}

collect::OpenedImage RecordedImages::open(const events::MapRecord& mapping, u64 /*time*/,
                                          const std::vector<i32>& /*relatives*/) {
    const auto [entry, is_new] =
        known_.try_emplace(fmt::format("{} {} {}", mapping.build_id, mapping.inode, mapping.path));
    return is_new ? entry->second = find(mapping) : entry->second;
}

collect::OpenedImage RecordedImages::open_vdso(const events::MapRecord& mapping) {
    const std::string build_id = build_id_of(header_, mapping);
    const auto own = mapping.start.value > UINT32_MAX ? binary::own_vdso() : nullptr;
    const bool same = own && (build_id.empty() ? is_this_machine(header_, options_.roots)
                                               : binary::same_build_id(build_id, own->build_id()));
    if (same && build_id.empty()) unverified_.insert(mapping.path);
    return same ? collect::OpenedImage{own, nullptr, own->build_id()} : collect::OpenedImage{.build_id = build_id};
}

Descriptor RecordedImages::open_jitdump(const events::MapRecord& mapping) {
    // Its times mean nothing unless the samples were taken on the same clock.
    Descriptor file = header_.events.front().monotonic_clock ? open_regular(mapping.path, Links::refuse) : Descriptor();
    return file && file.status().st_ino == mapping.inode ? std::move(file) : Descriptor();
}

void RecordedImages::warn_of_unverified(Profile& profile) const {
    std::set<std::string> names;
    for (const Function& function : profile.functions) {
        const Image& image = profile.images[function.image];
        if (unverified_.contains(image.path) || contains(image.path, "!0x") ||
            (image.kind == ImageKind::anonymous && !function.name.empty()))
            names.insert(image.name);
    }
    if (!names.empty())
        profile.warnings.add(fmt::format(
            "names in {} are unverified: the recording has no build-id for them, and files found here were used",
            join({names.begin(), names.end()}, ", ")));
}

void RecordedKernel::note_kernel(const events::MapRecord& mapping) {
    // The name ends in a symbol, whose address is given in place of an offset.
    const bool from_stext = mapping.path.ends_with("_stext");
    Region region{mapping.start + mapping.size,
                  mapping.offset.value != 0 ? std::optional(RuntimeAddress{mapping.offset.value}) : std::nullopt,
                  {.name = std::string(kernel_image_name),
                   .kind = ImageKind::kernel,
                   .space = Space::kernel,
                   .addressing = from_stext ? Addressing::stext : Addressing::text,
                   .build_id = mapping.build_id.empty() ? header_.kernel_build_id : mapping.build_id,
                   .release = header_.fact("kernel_release")}};
    if (region.end <= mapping.start) region.end = {~u64{0}};
    if (region.image.build_id.empty() && region.base && is_this_machine(header_, roots_)) {
        const auto running = kernel::KallsymsReader(roots_.proc).take();
        if (running && *region.base == (from_stext ? running->stext() : running->base())) {
            region.image.build_id = kernel::Identity::running(roots_).build_id;
            profile_.warnings.add(
                "kernel names are unverified: the recording has no build-id, but its host, release and address are "
                "those of the running kernel");
        }
    }
    kernel_ = {mapping.start, std::move(region)};
}

void RecordedKernel::note_mapping(const events::MapRecord& mapping) {
    frames_.clear();
    if (mapping.path.starts_with("[kernel") || contains(mapping.path, "vmlinux")) return note_kernel(mapping);
    if (!mapping.path.starts_with('[') && !contains(mapping.path, ".ko")) return;
    modules_[mapping.start] = {mapping.start + mapping.size,
                               mapping.start,
                               {.name = kernel::module_image_name(mapping.path),
                                .path = mapping.path.starts_with('/') ? mapping.path : "",
                                .kind = ImageKind::module,
                                .space = Space::module,
                                .addressing = Addressing::start,
                                .build_id = build_id_of(header_, mapping),
                                .release = header_.fact("kernel_release"),
                                .out_of_tree = mapping.path.starts_with('/') &&
                                               !contains(mapping.path, header_.fact("kernel_release") + "/kernel/")}};
}

FrameId RecordedKernel::frame(RuntimeAddress address, u64 /*time*/) {
    if (const auto generated = generated_frame(address)) return *generated;
    if (const auto known = frames_.find(address.value); known != frames_.end()) return known->second;
    const auto after = modules_.upper_bound(address);
    const Region* region = after != modules_.begin() && address < std::prev(after)->second.end
                               ? &std::prev(after)->second
                           : kernel_ && address >= kernel_->first && address < kernel_->second.end ? &kernel_->second
                                                                                                   : nullptr;
    if (region == nullptr) return frames_[address.value] = nameless_frame({.space = Space::kernel});
    if (!region->base) return frames_[address.value] = anchored_frame(region->image, address, header_.processor());
    // Old files say that the kernel reaches the end of memory, and a distance that large would give its base away.
    constexpr u64 largest_image = u64{256} << 20;
    return frames_[address.value] = nameless_frame(
               region->image, address - *region->base < largest_image ? address - *region->base : no_address);
}

}  // namespace kprof::formats
