#pragma once

#include <set>
#include <string>

#include "base/file.hpp"

namespace kprof::gate {

/// The folder that a gate leaves its files in. It never holds an older run's beside this one's, and no other file in it
/// is touched.
class Results {
public:
    static constexpr std::string_view usual_folder = "kprof-gate";
    /// The file that lists what a run has written.
    static constexpr std::string_view manifest_name = ".kprof-gate";

    /// Removes what an older run left. Throws if another gate is using the folder.
    explicit Results(std::string folder);

    /// Makes the folder if there is none, and removes the files whose names the reports will take. Throws if it can't
    /// be written to.
    void claim();
    /// Returns a safe and unused name of a folder for a benchmark's files.
    std::string add_folder(const std::string& benchmark);
    /// Returns the file's path.
    std::string write(const std::string& relative, Bytes bytes);

private:
    void lock();
    void remove(std::string_view relative) const;

    std::string folder_;
    Descriptor lock_;
    std::set<std::string> folders_;
    std::string manifest_;
};

}  // namespace kprof::gate
