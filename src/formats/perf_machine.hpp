#pragma once

#include <map>
#include <set>

#include "collect/image_opener.hpp"
#include "collect/kernel_frames.hpp"
#include "formats/perf_header.hpp"
#include "symbolize/options.hpp"

/// The machine that a perf.data was recorded on, as far as the file tells. It may not be this one.
namespace kprof::formats {

/// By host name and kernel release.
bool is_this_machine(const PerfHeader& header, const SystemRoots& roots);

class RecordedImages : public collect::ImageOpener {
public:
    /// `program` is what --binary named, if anything.
    RecordedImages(const PerfHeader& header, const symbolize::Options& options, const std::string& program);

    collect::OpenedImage open(const events::MapRecord& mapping, u64 time, const std::vector<i32>& relatives) override;
    collect::OpenedImage open_vdso(const events::MapRecord& mapping) override;
    Descriptor open_jitdump(const events::MapRecord& mapping) override;

    /// Warns of the images in the profile whose files were used without a build-id to check.
    void warn_of_unverified(Profile& profile) const;

private:
    std::shared_ptr<binary::ElfFile> for_one_user(const std::shared_ptr<binary::ElfFile>& file);
    collect::OpenedImage find(const events::MapRecord& mapping);
    std::shared_ptr<binary::ElfFile> find_unverified(const events::MapRecord& mapping);

    const PerfHeader& header_;
    const symbolize::Options& options_;
    binary::Finder finder_;
    std::map<std::string, collect::OpenedImage> known_;
    std::set<std::string> unverified_;
    std::set<std::shared_ptr<binary::ElfFile>> in_use_;
};

/// Places addresses in the kernel and its modules. Their names come later, from whatever can be verified.
class RecordedKernel : public collect::KernelFrames {
public:
    RecordedKernel(Profile& profile, Interner& interner, const PerfHeader& header, const SystemRoots& roots)
        : KernelFrames(interner), profile_(profile), header_(header), roots_(roots) {}

    FrameId frame(RuntimeAddress address, u64 time) override;
    void note_mapping(const events::MapRecord& mapping) override;

private:
    struct Region {
        RuntimeAddress end;
        /// Nothing if it was hidden.
        std::optional<RuntimeAddress> base;
        Image image;
    };

    void note_kernel(const events::MapRecord& mapping);

    Profile& profile_;
    const PerfHeader& header_;
    const SystemRoots& roots_;
    std::optional<std::pair<RuntimeAddress, Region>> kernel_;
    std::map<RuntimeAddress, Region> modules_;
    WordMap<FrameId> frames_;
};

}  // namespace kprof::formats
