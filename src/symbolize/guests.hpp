#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "profile/profile.hpp"

namespace kprof::symbolize {

/// A file with the names of a virtual machine's kernel.
struct GuestFile {
    /// Of the machine's process; nothing if there is only one.
    std::optional<u32> pid;
    std::string path;
    /// Otherwise it is a copy of kallsyms.
    bool is_vmlinux = false;

    /// From "[PID:]FILE".
    static GuestFile parse(const std::string& word, bool is_vmlinux);
    [[nodiscard]] std::string spell() const;
};

class GuestNames {
public:
    /// Throws if a file can't be used.
    explicit GuestNames(const std::vector<GuestFile>& files);
    ~GuestNames();

    /// Returns the frames that it has given another function. Its doubts go into the profile's warnings.
    std::vector<FrameId> apply(Profile& profile) const;

private:
    struct Source;

    [[nodiscard]] const Source* source_for(const std::string& pid, bool is_only_machine) const;

    std::vector<std::unique_ptr<Source>> sources_;
};

}  // namespace kprof::symbolize
