#pragma once

#include <map>
#include <memory>
#include <optional>

#include "binary/binary.hpp"
#include "kernel/identity.hpp"
#include "profile/profile.hpp"
#include "symbolize/options.hpp"

namespace kprof::symbolize {

/// The verified files of a profile's images, and where in them a frame's address lies.
class ImageFiles {
public:
    /// Checks the files that the user named, and throws an error of kind `wrong_build` for one that wasn't recorded.
    ImageFiles(const Profile& profile, const Options& options, Diagnostics& warnings);

    /// Null if there is none.
    std::shared_ptr<binary::ElfFile> file(ImageId image, binary::Need need);
    /// The code and the best symbols that can be had; null if neither can.
    binary::Binary* binary(ImageId image);
    std::optional<LinkAddress> link_address(ImageId image, u64 address);

    /// The profile's functions have been given other ids.
    void forget_functions() { recorded_names_.clear(); }

    /// The files that were looked at so far.
    [[nodiscard]] const std::vector<binary::Attempt>& attempts() const { return finder_.attempts(); }
    [[nodiscard]] const Options& options() const { return options_; }
    [[nodiscard]] binary::Finder& finder() { return finder_; }
    /// Whether the search has met other builds of the image, and not the recorded one's code.
    [[nodiscard]] bool was_rebuilt(ImageId image);
    /// What to do to get that kind of file.
    [[nodiscard]] std::string advice(ImageId image, binary::Need need) const;

private:
    struct Found {
        std::optional<binary::Wanted> wanted;
        std::map<binary::Need, std::shared_ptr<binary::ElfFile>> files;
        std::optional<std::unique_ptr<binary::Binary>> binary;
        std::optional<std::optional<LinkAddress>> kernel_base;
    };

    void accept_kernels(const std::vector<std::string>& paths, Diagnostics& warnings);
    void accept_binary(const std::string& path, Diagnostics& warnings);
    /// What the trace knows of the image's build.
    binary::Wanted evidence_of(ImageId id);
    binary::Wanted wanted(ImageId id);
    std::optional<LinkAddress> module_address(ImageId image, u64 address);

    const Profile& profile_;
    Options options_;
    binary::Finder finder_;
    std::map<ImageId, Found> found_;
    std::map<ImageId, std::vector<FunctionId>> recorded_names_;
};

kernel::Identity identity_of(const Image& kernel);

}  // namespace kprof::symbolize
