#pragma once

#include <string>
#include <vector>

#include "record/series.hpp"

namespace kprof::gate {

/// A temporary folder, and the means to run commands that neither it nor they outlive. Create it as early as a `Crew`.
class Workshop {
public:
    struct Result {
        u32 status = 0;
        std::string output;
        std::string errors;
    };
    enum class Streams { apart, merged };

    explicit Workshop(Reporter& reporter);

    [[nodiscard]] record::Crew& crew() { return crew_; }
    [[nodiscard]] Reporter& reporter() const { return reporter_; }
    [[nodiscard]] std::string path(const std::string& name) const { return folder_ + '/' + name; }
    /// Makes a folder with this name. The paths of all are equally long, since that can change a program's speed.
    std::string new_folder(const std::string& name);

    /// Says what is about to be done, and shows it as the progress of the commands to come.
    void announce(const std::string& activity);
    /// Throws if a signal has come.
    void check_for_signal() const;
    /// An empty `folder` is the one that kprof started in.
    Result run(const std::vector<std::string>& command, const std::string& folder, Streams streams = Streams::apart);

private:
    record::Crew crew_;
    Reporter& reporter_;
    std::string folder_;
    u32 folders_ = 0;
    std::string activity_;
};

/// To follow a message: the last lines of a command's output, indented, with a word on those left out.
std::string quote_end(const std::string& output, size_t most_lines);

}  // namespace kprof::gate
