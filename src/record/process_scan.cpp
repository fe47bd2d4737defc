#include "record/process_scan.hpp"

#include "base/file.hpp"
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

std::optional<events::MapRecord> parse_mapping(std::string_view line, i32 pid) {
    const auto range = split(next_word(line), '-');
    const std::string_view permissions = next_word(line);
    if (range.size() != 2 || !contains(permissions, "x")) return std::nullopt;
    const auto hex = [](std::string_view text) { return parse_unsigned(text, 16).value_or(0); };
    events::MapRecord mapping{.task = {pid, pid},
                              .start = {hex(range[0])},
                              .size = hex(range[1]) - hex(range[0]),
                              .offset = {hex(next_word(line))}};
    next_word(line);
    mapping.inode = parse_unsigned(next_word(line)).value_or(0);
    mapping.path = line.substr(std::min(line.find_first_not_of(' '), line.size()));
    for (size_t at = 0; (at = mapping.path.find("\\012", at)) != std::string::npos;) mapping.path.replace(at, 4, "\n");
    return mapping;
}

}  // namespace

std::vector<i32> all_processes(const std::string& proc) { return numbered_entries(proc); }

std::vector<i32> threads_of(const std::string& proc, i32 pid) {
    return numbered_entries(fmt::format("{}/{}/task", proc, pid));
}

i32 process_of(const std::string& proc, i32 tid) {
    const std::string status = read_file(fmt::format("{}/{}/status", proc, tid)).value_or("");
    for (std::string_view line : split(status, '\n')) {
        if (next_word(line) == "Tgid:") return static_cast<i32>(parse_unsigned(trim(line)).value_or(0));
    }
    return 0;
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
            if (auto mapping = parse_mapping(next_line(rest), pid)) emit(std::move(*mapping));
        }
    }
    return readable;
}

}  // namespace kprof::record
