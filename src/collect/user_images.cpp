#include "collect/user_images.hpp"

#include "base/text.hpp"
#include "binary/archive.hpp"
#include "binary/builds.hpp"

namespace kprof::collect {

bool UserImages::is_anonymous(const events::MapRecord& mapping) {
    const std::string& path = mapping.path;
    return path.empty() || path == "//anon" || path == "[heap]" || path.starts_with("[stack") ||
           path.starts_with("[anon") || path.starts_with("/dev/zero") || path.starts_with("/anon_hugepage") ||
           path.starts_with("/SYSV");
}

std::shared_ptr<MappedImage> UserImages::make_image(Image description, OpenedImage files) {
    auto image = std::make_shared<MappedImage>();
    open_[image->serial = ++last_serial_] = image;
    image->description = std::move(description);
    image->description.addressing = files.code ? Addressing::link : Addressing::file_offset;
    image->description.build_id = files.build_id;
    if (files.code)
        image->module = std::make_unique<unwind::Module>(image->serial, binary::Binary(files.code, files.debug));
    image->files = std::move(files);
    return image;
}

std::shared_ptr<MappedImage> UserImages::image_for(const events::MapRecord& mapping, u64 time,
                                                   const std::vector<i32>& relatives) {
    const bool is_vdso = mapping.path == "[vdso]";
    const std::string path = plain_path(mapping);
    const bool is_file = path.starts_with('/');
    const std::string key =
        fmt::format("{} {} {} {}", mapping.build_id, mapping.inode, is_vdso && mapping.start.value > UINT32_MAX, path);
    std::shared_ptr<MappedImage>& latest = images_[key];
    if (latest && !is_file) return latest;
    const auto version = is_file ? opener_.version_of(mapping, time) : std::nullopt;
    if (const auto known = version ? images_.find(key + '\0' + *version) : images_.end(); known != images_.end())
        return latest = known->second;

    OpenedImage files = is_vdso   ? opener_.open_vdso(mapping)
                        : is_file ? opener_.open(mapping, time, relatives)
                                  : OpenedImage();
    const bool is_found = files.code || files.archive;
    // A file that has come since the mapping is less likely to be the one than what was there before.
    const bool latest_will_do =
        latest &&
        (latest->module ? !latest->files.code->changed() && (files.came_late || !mapping.build_id.empty()) : !is_found);
    if ((!is_found || files.came_late) && latest_will_do) return latest;
    const ImageKind kind = is_vdso ? ImageKind::vdso : is_file && !files.archive ? ImageKind::file : ImageKind::other;
    const Image description{.name = std::string(base_name(path)), .path = path, .kind = kind};
    if (!is_found || !is_file) return latest = make_image(description, std::move(files));
    std::shared_ptr<MappedImage>& exact = images_[key + '\0' + files.version];
    if (!exact) exact = make_image(description, std::move(files));
    return latest = exact;
}

std::shared_ptr<MappedImage> UserImages::member_for(const events::MapRecord& mapping, const MappedImage& archive) {
    const std::string key = fmt::format("{}!{}", archive.serial, mapping.offset.value);
    if (const auto known = images_.find(key); known != images_.end()) return known->second;
    const auto member = archive.files.archive->member_with_code_at(mapping.offset);
    if (!member) return nullptr;
    auto image = make_image({.name = member->name, .path = member->file->path(), .kind = ImageKind::file},
                            {.code = member->file, .build_id = member->file->build_id()});
    image->offset = member->offset;
    return images_[key] = image;
}

unwind::CodeRange UserImages::range_for(const events::MapRecord& mapping, u64 time, const std::vector<i32>& relatives) {
    unwind::CodeRange range{
        .start = mapping.start, .end = mapping.start + mapping.size, .mapped_at = mapping.synthetic ? 0 : time};
    if (is_anonymous(mapping)) return range;
    std::shared_ptr<MappedImage> image = image_for(mapping, time, relatives);
    image->last_mapped = time;
    // Runtimes that keep code unwritable generate it in shared memory.
    if (!image->module && mapping.path.starts_with("/memfd:") && mapping.build_id.empty()) return range;
    if (auto member = image->files.archive ? member_for(mapping, *image) : nullptr) image = std::move(member);
    if (!image->module) {
        // The kernel gives the vdso's own address as its offset.
        range.bias = mapping.start.value - (mapping.path.starts_with('/') ? mapping.offset.value : 0);
    } else if (image->description.kind == ImageKind::vdso) {
        range.bias = mapping.start.value - image->files.code->to_link({0}).value_or(LinkAddress()).value;
    } else if (const auto start =
                   binary::place_mapping(*image->files.code, mapping.offset - image->offset.value, mapping.size,
                                         image->files.stands_in || image->files.came_late)) {
        range.bias = mapping.start.value - start->value;
    } else {
        // Data that was made executable holds generated code, if any.
        return range;
    }
    range.module = image->module.get();
    range.owner = image;
    return range;
}

std::vector<unwind::CodeRange> UserImages::moved_code(const events::MapRecord& mapping,
                                                      std::span<const unwind::CodeRange> covered) {
    std::vector<unwind::CodeRange> kept;
    for (unwind::CodeRange part : covered) {
        if (part.module == nullptr) continue;
        const Image& image = image_of(&part)->description;
        const bool covers_no_more = part.start <= mapping.start && mapping.start + mapping.size <= part.end;
        part.start = std::max(part.start, mapping.start);
        part.end = std::min(part.end, mapping.start + mapping.size);
        size_t alike = 0;
        size_t compared = 0;
        // A hook or a breakpoint may have changed a place or two.
        constexpr u64 places = 16;
        for (u64 place = 0; place < places; ++place) {
            const RuntimeAddress address = part.start + (part.end - part.start) / places * place;
            const std::string code = part.module->binary.file().read({address.value - part.bias}, 64);
            const auto memory =
                code.empty() ? std::nullopt : opener_.read_memory(mapping.task.pid, address, code.size());
            compared += memory ? 1U : 0U;
            alike += memory == code ? 1U : 0U;
        }
        // No record tells of unmapping, so a library may have gone before something else took its place. A program
        // stays.
        const bool is_plausible =
            compared == 0 && covers_no_more && !is_library(image.name) && image.kind == ImageKind::file;
        if (is_plausible) image_of(&part)->may_have_moved = true;
        if (is_plausible || alike * 2 > compared) kept.push_back(part);
    }
    return kept;
}

void UserImages::introduce(MappedImage& image) {
    Image& description = image.description;
    if (image.module) description.naming = image.module->binary.has_full_symbols() ? Naming::full : Naming::exported;
    const bool is_identified = !description.content_hash.empty() || description.code;
    if (image.module && !is_identified && !image.files.code->changed()) {
        if (description.build_id.empty()) description.content_hash = image.files.code->content_hash();
        if (!description.build_id.empty() && description.kind == ImageKind::file)
            description.code = binary::print_of(*image.files.code);
    }
    if (image.files.came_late)
        warnings_.add(fmt::format(
            "names in {} rest on its build-id alone: the file was changed or replaced just after it was mapped",
            description.name));
    image.id = interner_.image(description);
}

FrameId UserImages::new_frame(MappedImage& image, u64 address) {
    if (!image.id) introduce(image);
    if (image.may_have_moved && !std::exchange(image.has_told_of_move, true))
        warnings_.add(
            fmt::format("names in {} are unverified: its code was replaced by memory that could not be read, and is "
                        "taken to have been copied there",
                        image.description.name));
    const auto extent = image.module ? image.module->binary.function_at({address}) : std::nullopt;
    const FunctionId function =
        extent ? interner_.function(*image.id, extent->name, extent->start) : interner_.function(*image.id, "");
    return interner_.frame({.function = function, .address = address});
}

void UserImages::forget_frames() {
    for (const auto& [serial, open] : open_) {
        const std::shared_ptr<MappedImage> image = open.lock();
        if (!image || !image->id) continue;
        image->id.reset();
        image->frames = {};
        image->has_told_of_move = false;
    }
}

std::vector<u32> UserImages::forget_unused(u64 time) {
    // An image may be here under two keys.
    std::map<const MappedImage*, long> keys;
    for (const auto& [key, image] : images_) ++keys[image.get()];
    std::erase_if(images_, [&](const auto& entry) {
        const bool is_unused = entry.second.use_count() == keys[entry.second.get()] && entry.second->last_mapped < time;
        keys[entry.second.get()] -= is_unused ? 1 : 0;
        return is_unused;
    });
    std::vector<u32> gone;
    for (const auto& [serial, image] : open_) {
        if (image.expired()) gone.push_back(serial);
    }
    for (const u32 serial : gone) open_.erase(serial);
    return gone;
}

}  // namespace kprof::collect
