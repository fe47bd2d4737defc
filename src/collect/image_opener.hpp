#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "binary/finder.hpp"
#include "events/records.hpp"

namespace kprof::collect {

/// The files behind a mapping, verified. The code may be missing.
struct OpenedImage {
    std::shared_ptr<binary::ElfFile> code;
    std::shared_ptr<binary::ElfFile> debug;
    std::string build_id;
};

/// Finds what a process mapped. Running processes and old recordings offer different evidence.
class ImageOpener {
public:
    virtual ~ImageOpener() = default;

    /// `relatives` are pids that probably share the process's view of the file system.
    virtual OpenedImage open(const events::MapRecord& mapping, u64 time, const std::vector<i32>& relatives) = 0;
    virtual OpenedImage open_vdso(const events::MapRecord& mapping) = 0;
    virtual Descriptor open_jitdump(const events::MapRecord& mapping) = 0;
    /// For a mapping without a build-id: whether a file that was opened earlier is still what that inode holds.
    virtual bool is_current(const OpenedImage& /*image*/) { return true; }
};

/// Opens files through procfs, so that they are found in containers and after they have been deleted.
class LiveImageOpener : public ImageOpener {
public:
    explicit LiveImageOpener(std::string proc);

    OpenedImage open(const events::MapRecord& mapping, u64 time, const std::vector<i32>& relatives) override;
    OpenedImage open_vdso(const events::MapRecord& mapping) override;
    Descriptor open_jitdump(const events::MapRecord& mapping) override;
    bool is_current(const OpenedImage& image) override { return !image.code->changed(); }

private:
    std::string proc_;
};

/// Without the mark that the kernel adds once the file is gone.
std::string plain_path(const events::MapRecord& mapping);

}  // namespace kprof::collect
