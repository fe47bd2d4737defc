#include "record/process_scan.hpp"

#include "base/file.hpp"
#include "base/procfs.hpp"
#include "base/text.hpp"

namespace kprof::record {
namespace {

std::vector<i32> numbered_entries(const std::string& folder) {
    std::vector<i32> numbers;
    for (const std::string& name : list_folder(folder)) {
        if (const auto number = parse_unsigned(name)) numbers.push_back(static_cast<i32>(*number));
    }
    return numbers;
}

void describe_mappings(std::string_view maps, i32 pid, const std::function<void(events::Record)>& emit) {
    std::vector<MapsEntry> entries;
    while (!maps.empty()) {
        if (auto entry = parse_mapping(next_line(maps))) entries.push_back(std::move(*entry));
    }
    const auto describe = [&](const MapsEntry& place, const MapsEntry& file, FileOffset offset) {
        emit(events::MapRecord{.task = {pid, pid},
                               .start = place.start,
                               .size = place.end - place.start,
                               .offset = offset,
                               .inode = file.inode,
                               .path = file.path,
                               .synthetic = true});
    };
    for (size_t i = 0; i < entries.size(); ++i) {
        const MapsEntry& entry = entries[i];
        if (!entry.executable) continue;
        // Code in a gap of a file's mappings may have been moved out of it, so the file is put there first, as it was.
        if (i > 0 && i + 1 < entries.size()) {
            const auto& [before, after] = std::tie(entries[i - 1], entries[i + 1]);
            if (after.inode != 0 && after.inode != entry.inode && before.inode == after.inode &&
                before.end == entry.start && entry.end == after.start)
                describe(entry, before, before.offset + (entry.start - before.start));
        }
        describe(entry, entry, entry.offset);
    }
}

}  // namespace

std::vector<i32> all_processes(const std::string& proc) { return numbered_entries(proc); }

std::vector<i32> threads_of(const std::string& proc, i32 pid) {
    return numbered_entries(fmt::format("{}/{}/task", proc, pid));
}

i32 process_of(const std::string& proc, i32 tid) {
    return static_cast<i32>(ProcessStatus(fmt::format("{}/{}", proc, tid)).number("Tgid").value_or(0));
}

bool describe_process(const std::string& proc, i32 pid, const std::function<void(events::Record)>& emit) {
    bool readable = true;
    bool mapped = false;
    for (const i32 tid : threads_of(proc, pid)) {
        const std::string folder = fmt::format("{}/{}/task/{}", proc, pid, tid);
        std::string name = read_file(folder + "/comm").value_or("");
        if (name.empty()) continue;
        name.pop_back();
        // procfs adds a worker's current queue to its name.
        if (name.starts_with("kworker/")) name = name.substr(0, name.find_first_of("-+"));
        emit(events::CommRecord{{pid, tid}, name});
        // Any thread will do, and the first may have exited.
        if (mapped) continue;
        const auto maps = read_file(folder + "/maps");
        readable = maps || errno != EACCES;
        mapped = maps && !maps->empty();
        if (mapped) describe_mappings(*maps, pid, emit);
    }
    return readable;
}

}  // namespace kprof::record
