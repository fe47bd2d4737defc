#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace kprof::session {

/// The folder of a user's sessions. A session is a folder of traces, one for each stretch of recording.
class Store {
public:
    static constexpr const char* current = "current";

    struct Segment {
        std::string path;
        /// The recorder is still writing it.
        bool live = false;
    };
    struct Latest {
        std::string name;
        /// In Unix time.
        u64 written = 0;
    };
    enum class Missing { create, refuse };

    /// The current session if it has data, or else the saved one that was written last. Nothing if this user has none.
    static std::optional<Latest> latest();

    /// Uses KPROF_SESSION_DIR, or else the XDG state folder. Throws if it belongs to someone else.
    explicit Store(Missing missing);

    [[nodiscard]] const std::string& location() const { return location_; }
    /// A path through this object's own descriptor, which nobody else can redirect.
    [[nodiscard]] std::string path(const std::string& entry) const { return folder_.path() + "/" + entry; }

    [[nodiscard]] std::vector<std::string> names() const;
    /// Throws for a name that no session has.
    [[nodiscard]] std::vector<Segment> segments(const std::string& name) const;
    /// The file stays locked, and so counts as live, for as long as it is open.
    [[nodiscard]] Descriptor add_segment() const;

    /// Throws unless `save` could use the name.
    void check_new_name(const std::string& name) const;
    void save(const std::string& name) const;
    void reset() const;

    /// Waits for the lock. The kernel lets go of it however its holder ends, so it is never stale.
    [[nodiscard]] Descriptor lock(const std::string& name) const;

private:
    [[nodiscard]] std::string folder_of_session(const std::string& name) const;

    std::string location_;
    Descriptor folder_;
};

}  // namespace kprof::session
