#pragma once

#include <functional>

#include "base/file.hpp"
#include "base/reporter.hpp"

namespace kprof::parts {

/// What becomes of the parts that are whole.
struct Care {
    /// 0 for all.
    u64 keep = 0;
    /// For the shell; may be empty.
    std::string command;
};

/// A process that runs the command for each part, and deletes the oldest. So neither can hold the recorder up, and the
/// command's time never passes for that of the recorded one. It finishes its work even if the recorder is killed.
class Caretaker {
public:
    /// Create it before any thread, and before signals are blocked. It reports by itself.
    Caretaker(const std::string& folder, const Care& care, Reporter& reporter);

    /// Any thread may call it.
    void take(const std::string& path) const;
    /// Waits for the commands. Once `is_impatient`, which is asked whenever `signals` can be read, it ends them.
    void finish(int signals, const std::function<bool()>& is_impatient) const;

private:
    Descriptor channel_;
    Reporter& reporter_;
};

/// Each message to the process is a part's path, or one of these.
constexpr std::string_view end_message = "end";
constexpr std::string_view give_up_message = "give up";
/// The process itself.
void take_care(const Descriptor& channel, const std::string& folder, const Care& care, Reporter& reporter);

}  // namespace kprof::parts
