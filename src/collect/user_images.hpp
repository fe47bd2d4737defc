#pragma once

#include <map>
#include <memory>
#include <optional>

#include "base/address_map.hpp"
#include "base/diagnostics.hpp"
#include "collect/image_opener.hpp"
#include "profile/interner.hpp"
#include "python/interpreter.hpp"
#include "unwind/unwinder.hpp"

namespace kprof::collect {

/// A file that processes have mapped. It enters the profile with its first frame.
struct MappedImage : unwind::CodeOwner {
    /// Never reused.
    u32 serial = 0;
    Image description;
    OpenedImage files;
    std::unique_ptr<unwind::Module> module;
    std::optional<ImageId> id;
    AddressMap frames;
    u64 last_mapped = 0;
    /// Where it starts, if it lies within an archive.
    FileOffset offset;
    bool may_have_moved = false;
    bool has_told_of_move = false;
    /// Set if it is one, once that has been looked into.
    std::shared_ptr<const python::Interpreter> python;
    bool is_searched_for_python = false;
};

/// For a range that `UserImages` made. Null for generated code, and for no range.
inline MappedImage* image_of(const unwind::CodeRange* range) {
    return range != nullptr ? static_cast<MappedImage*>(range->owner.get()) : nullptr;
}

/// The programs and libraries of all processes, each opened, and each address in it named, only once.
class UserImages {
public:
    UserImages(Interner& interner, ImageOpener& opener, Diagnostics& warnings)
        : interner_(interner), opener_(opener), warnings_(warnings) {}

    static bool is_anonymous(const events::MapRecord& mapping);

    unwind::CodeRange range_for(const events::MapRecord& mapping, u64 time, const std::vector<i32>& relatives);
    /// The parts of files' code that a mapping of something else covers, and still holds: loaders move code to huge
    /// pages.
    std::vector<unwind::CodeRange> moved_code(const events::MapRecord& mapping,
                                              std::span<const unwind::CodeRange> covered);
    /// `address` is in the image.
    FrameId frame(MappedImage& image, u64 address) {
        const FrameId* known = image.frames.find(address);
        return known != nullptr ? *known : image.frames.add(address, new_frame(image, address));
    }
    /// Closes the images that no process has had since before `time`. Returns the serials of all that have gone.
    std::vector<u32> forget_unused(u64 time);
    /// The profile has been replaced by an empty one.
    void forget_frames();

private:
    std::shared_ptr<MappedImage> image_for(const events::MapRecord& mapping, u64 time,
                                           const std::vector<i32>& relatives);
    std::shared_ptr<MappedImage> member_for(const events::MapRecord& mapping, const MappedImage& archive);
    std::shared_ptr<MappedImage> make_image(Image description, OpenedImage files);
    void introduce(MappedImage& image);
    FrameId new_frame(MappedImage& image, u64 address);

    Interner& interner_;
    ImageOpener& opener_;
    Diagnostics& warnings_;
    std::map<std::string, std::shared_ptr<MappedImage>> images_;
    /// By serial. A process may keep one that another has replaced in `images_`.
    std::map<u32, std::weak_ptr<MappedImage>> open_;
    u32 last_serial_ = 0;
};

}  // namespace kprof::collect
