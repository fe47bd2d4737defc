#pragma once

#include <poll.h>

#include <vector>

#include "base/file.hpp"

namespace kprof::events {

/// Becomes readable when any task starts, ends or calls exec, so that a recorder of whole CPUs can sleep until then.
/// The rings of records wake it only when they fill, since a wake-up for each would cost too much in a build.
class Doorbell {
public:
    /// On the CPUs that are online now.
    Doorbell();

    /// Empty if it could not be set up.
    [[nodiscard]] std::vector<pollfd> poll_entries() const;

private:
    std::vector<std::pair<Descriptor, Mapping>> bells_;
};

}  // namespace kprof::events
