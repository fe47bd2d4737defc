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
        for (std::string_view rest = maps ? std::string_view(*maps) : ""; !rest.empty(); mapped = true) {
            if (auto entry = parse_code_mapping(next_line(rest)))
                emit(events::MapRecord{.task = {pid, pid},
                                       .start = entry->start,
                                       .size = entry->end - entry->start,
                                       .offset = entry->offset,
                                       .inode = entry->inode,
                                       .path = std::move(entry->path)});
        }
    }
    return readable;
}

}  // namespace kprof::record
