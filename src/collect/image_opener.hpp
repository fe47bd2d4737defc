#pragma once

#include <sys/stat.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "binary/archive.hpp"
#include "binary/finder.hpp"
#include "events/records.hpp"

namespace kprof::collect {

/// The files behind a mapping, verified. The code may be missing.
struct OpenedImage {
    std::shared_ptr<binary::ElfFile> code;
    std::shared_ptr<binary::ElfFile> debug;
    std::string build_id;
    /// What `version_of` says of it.
    std::string version;
    /// It has the right build-id, but came after the mapping.
    bool came_late = false;
    /// It was found elsewhere, and may be laid out otherwise than what was mapped.
    bool stands_in = false;
    /// The file, if it is no ELF file. It may hold some.
    std::shared_ptr<binary::Archive> archive;
};

/// Finds what a process mapped. Running processes and old recordings offer different evidence.
class ImageOpener {
public:
    virtual ~ImageOpener() = default;

    /// `relatives` are pids that probably share the process's view of the file system.
    virtual OpenedImage open(const events::MapRecord& mapping, u64 time, const std::vector<i32>& relatives) = 0;
    virtual OpenedImage open_vdso(const events::MapRecord& mapping) = 0;
    virtual Descriptor open_jitdump(const events::MapRecord& mapping) = 0;
    /// Tells apart, without opening them, the files that have had one path and build-id. Nothing if it can't.
    virtual std::optional<std::string> version_of(const events::MapRecord& /*mapping*/, u64 /*time*/) { return ""; }
    /// Nothing if the process's memory can't be read.
    virtual std::optional<std::string> read_memory(i32 /*pid*/, RuntimeAddress /*address*/, size_t /*size*/) {
        return std::nullopt;
    }
};

/// Opens files through procfs, so that they are found in containers and after they have been deleted.
class LiveImageOpener : public ImageOpener {
public:
    explicit LiveImageOpener(std::string proc);

    OpenedImage open(const events::MapRecord& mapping, u64 time, const std::vector<i32>& relatives) override;
    OpenedImage open_vdso(const events::MapRecord& mapping) override;
    Descriptor open_jitdump(const events::MapRecord& mapping) override;
    std::optional<std::string> version_of(const events::MapRecord& mapping, u64 time) override;
    std::optional<std::string> read_memory(i32 pid, RuntimeAddress address, size_t size) override;

private:
    /// Any look that is taken after a mapping serves for it, so a build's many processes share theirs.
    struct Seen {
        u64 since = 0;
        std::map<i32, bool> has_other_root;
        std::map<std::string, std::optional<struct stat>> files;
    };

    const struct stat* status_of(const std::string& path);

    std::string proc_;
    Seen seen_;
};

/// Without the mark that the kernel adds once the file is gone.
std::string plain_path(const events::MapRecord& mapping);

}  // namespace kprof::collect
