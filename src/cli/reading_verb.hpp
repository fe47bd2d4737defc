#pragma once

#include <memory>

#include "analysis/selection.hpp"
#include "cli/query_options.hpp"
#include "inputs/loaded_profile.hpp"

namespace kprof::cli {

/// A verb that puts a query to traces.
class ReadingVerb : public Verb {
public:
    ReadingVerb(Console& console, Description description);

protected:
    void add_trace_option();
    [[nodiscard]] bool has_trace_option() const { return !traces_.empty(); }

    /// What -i and the arguments name, or else the default.
    [[nodiscard]] std::vector<std::string> traces(const std::vector<std::string>& arguments);
    /// Several threads may read at once.
    [[nodiscard]] Profile read(const std::vector<std::string>& names, Reporter& reporter) const;
    [[nodiscard]] formats::LoadOptions load_options() const;
    /// Reads with the query's detail, finds the names, and says what there is to say of both.
    std::unique_ptr<inputs::LoadedProfile> load(const std::vector<std::string>& names);
    /// For --verbose: the files that were looked at since the last call.
    void announce_files(inputs::LoadedProfile& loaded);
    /// Says them at once, and keeps them for the output.
    void warn(const Diagnostics& more);
    void warn(std::string cause, std::string remedy = "");
    void show_info(inputs::LoadedProfile& loaded, bool as_json, Console::Paging paging);

    analysis::Query query_;
    formats::LoadOptions files_;
    /// Where the verb will write, which no trace that it reads may be.
    std::string output_;
    Diagnostics warnings_;

private:
    std::vector<std::string> traces_;
    std::map<const inputs::LoadedProfile*, size_t> files_announced_;
};

/// Of "NAME.EXT", in lower case; empty if there is none.
std::string extension_of(const std::string& path);

}  // namespace kprof::cli
