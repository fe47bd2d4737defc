#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "profile/interner.hpp"
#include "python/scopes.hpp"

namespace kprof::python {

/// The files that code objects name, each of which is an image.
class SourceFiles {
public:
    struct File {
        ImageId image = unknown_image;
        SourceFileId path = 0;
        /// Only for the versions that need them.
        std::optional<Scopes> scopes;
        /// In Unix time.
        u64 changed_at = 0;
    };

    SourceFiles(Interner& interner, std::string proc) : interner_(interner), proc_(std::move(proc)) {}

    /// `name` is as the process has it. The result is valid until the next call.
    const File& find(const std::string& name, i32 pid, bool with_scopes);
    /// The name stays as it is if the file is newer than the process, which may then have loaded another text.
    [[nodiscard]] std::string qualify(const File& file, const std::string& name, u32 first_line, i32 pid) const;
    void clear() {
        files_.clear();
        latest_.clear();
        meanings_.clear();
    }

private:
    /// A relative name stays so unless only one file can be meant.
    std::string full_path(const std::string& name, i32 pid);

    Interner& interner_;
    std::string proc_;
    /// By path, and what tells the files apart that have had it.
    std::map<std::pair<std::string, std::string>, File> files_;
    /// By path, for the processes that have gone before their files could be seen.
    std::map<std::string, File*> latest_;
    /// Likewise, what each relative name has meant.
    std::map<std::string, std::set<std::string>> meanings_;
};

}  // namespace kprof::python
