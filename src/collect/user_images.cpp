#include "collect/user_images.hpp"

#include "base/text.hpp"

namespace kprof::collect {
namespace {

/// What to subtract from a runtime address to get a link address. Each segment has its own displacement.
std::optional<u64> link_bias(const binary::ElfFile& file, const events::MapRecord& mapping) {
    for (const binary::Segment& segment : file.segments()) {
        const bool overlaps =
            segment.offset < mapping.offset + mapping.size && mapping.offset < segment.offset + segment.file_size;
        if (segment.executable && overlaps)
            return mapping.start.value - mapping.offset.value - (segment.address.value - segment.offset.value);
    }
    return std::nullopt;
}

}  // namespace

bool UserImages::is_anonymous(const events::MapRecord& mapping) {
    const std::string& path = mapping.path;
    return path.empty() || path == "//anon" || path == "[heap]" || path.starts_with("[stack") ||
           path.starts_with("[anon") || path.starts_with("/dev/zero") || path.starts_with("/anon_hugepage") ||
           path.starts_with("/SYSV");
}

std::shared_ptr<MappedImage> UserImages::image_for(const events::MapRecord& mapping, u64 time,
                                                   const std::vector<i32>& relatives) {
    const bool is_vdso = mapping.path == "[vdso]";
    const std::string path = plain_path(mapping);
    std::shared_ptr<MappedImage>& known = images_[fmt::format("{} {} {} {}", mapping.build_id, mapping.inode,
                                                              is_vdso && mapping.start.value > UINT32_MAX, path)];
    const bool is_file = path.starts_with('/');
    if (known && (!is_file || (known->module && (!mapping.build_id.empty() || opener_.is_current(known->files)))))
        return known;

    OpenedImage files = is_vdso   ? opener_.open_vdso(mapping)
                        : is_file ? opener_.open(mapping, time, relatives)
                                  : OpenedImage();
    if (known && !known->module && !files.code) return known;
    known = std::make_shared<MappedImage>();
    known->serial = ++last_serial_;
    known->description = {.name = std::string(base_name(path)),
                          .path = path,
                          .kind = is_vdso   ? ImageKind::vdso
                                  : is_file ? ImageKind::file
                                            : ImageKind::other,
                          .addressing = files.code ? Addressing::link : Addressing::file_offset,
                          .build_id = files.build_id};
    if (files.code) {
        known->module = std::make_unique<unwind::Module>(known->serial, binary::Binary(files.code, files.debug));
        known->description.naming = known->module->binary.has_full_symbols() ? Naming::full : Naming::exported;
    }
    known->files = std::move(files);
    return known;
}

unwind::CodeRange UserImages::range_for(const events::MapRecord& mapping, u64 time, const std::vector<i32>& relatives) {
    unwind::CodeRange range{mapping.start, mapping.start + mapping.size};
    if (is_anonymous(mapping)) return range;
    const std::shared_ptr<MappedImage> image = image_for(mapping, time, relatives);
    image->last_mapped = time;
    if (!image->module) {
        // Runtimes that keep code unwritable generate it in shared memory.
        if (mapping.path.starts_with("/memfd:") && mapping.build_id.empty()) return range;
        // The kernel gives the vdso's own address as its offset.
        range.bias = mapping.start.value - (image->description.kind == ImageKind::file ? mapping.offset.value : 0);
    } else if (image->description.kind == ImageKind::vdso) {
        range.bias = mapping.start.value - image->files.code->to_link({0}).value_or(LinkAddress()).value;
    } else if (const auto bias = link_bias(*image->files.code, mapping)) {
        range.bias = *bias;
    } else {
        // Data that was made executable holds generated code, if any.
        return range;
    }
    range.module = image->module.get();
    range.owner = image;
    return range;
}

FrameId UserImages::frame(MappedImage& image, u64 address) {
    if (const auto known = image.frames.find(address); known != image.frames.end()) return known->second;
    if (!image.id) {
        if (image.module && image.description.build_id.empty() && !image.files.code->changed())
            image.description.content_hash = image.files.code->content_hash();
        image.id = interner_.image(image.description);
    }
    const auto extent = image.module ? image.module->binary.function_at({address}) : std::nullopt;
    const FunctionId function =
        extent ? interner_.function(*image.id, extent->name, extent->start) : interner_.function(*image.id, "");
    return image.frames[address] = interner_.frame({.function = function, .address = address});
}

void UserImages::forget_unused(u64 time) {
    std::erase_if(images_, [time](const auto& entry) {
        return entry.second.use_count() == 1 && entry.second->last_mapped < time;
    });
}

}  // namespace kprof::collect
