#include "gate/workshop.hpp"

#include <poll.h>

#include <filesystem>

#include "base/environment.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"

namespace kprof::gate {

Workshop::Workshop(Reporter& reporter) : reporter_(reporter) {
    const std::string parent = environment("TMPDIR").empty() ? "/tmp" : environment("TMPDIR");
    std::string pattern = parent + "/kprof-gate-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr)
        fail("cannot make a folder in {}: {}; set TMPDIR to another place", parent, describe_errno());
    folder_ = std::filesystem::canonical(pattern);
    // The first keeper is the last to end.
    crew_.keepers[0].remove_at_end(folder_);
    // TMPDIR may lie in the repository.
    write_below(folder_, ".gitignore", "*\n");
}

std::string Workshop::new_folder(const std::string& name) {
    std::string place = path(fmt::format("{:03}/{}", folders_++, name));
    std::filesystem::create_directories(place);
    return place;
}

void Workshop::announce(const std::string& activity) {
    activity_ = activity;
    reporter_.note(activity);
}

void Workshop::check_for_signal() const {
    if (crew_.state.next_signal()) fail("interrupted; there is no verdict");
}

Workshop::Result Workshop::run(const std::vector<std::string>& command, const std::string& folder, Streams streams) {
    record::Keeper& keeper = crew_.keepers[0];
    const std::string output = path("output");
    const std::string errors = streams == Streams::merged ? output : path("errors");
    keeper.prepare({command, folder, output, errors});
    keeper.release();
    // An error here ends kprof, and the keeper then ends the command.
    while (!keeper.poll()) {
        std::array entries{pollfd{keeper.descriptor(), POLLIN, 0}, pollfd{crew_.state.signal_descriptor(), POLLIN, 0}};
        poll(entries.data(), entries.size(), 100);
        check_for_signal();
        reporter_.progress(activity_, -1);
    }
    const u32 status = keeper.poll().value().status;
    keeper.clear();
    check_for_signal();
    return {status, read_file(output).value_or(""), streams == Streams::merged ? "" : read_file(errors).value_or("")};
}

std::string quote_end(const std::string& output, size_t most_lines) {
    const std::vector<std::string_view> lines = split(output, '\n');
    const size_t skipped = lines.size() - std::min(lines.size(), most_lines);
    std::string quote =
        skipped == 0 ? "" : fmt::format("\n  [{}]", count_of(static_cast<double>(skipped), "earlier line"));
    for (const std::string_view line : std::span(lines).subspan(skipped)) quote += fmt::format("\n  {}", line);
    return quote;
}

}  // namespace kprof::gate
