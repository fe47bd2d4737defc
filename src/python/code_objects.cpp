#include "python/code_objects.hpp"

#include "python/line_tables.hpp"

namespace kprof::python {

void CodeObjects::learn(const Message& message) {
    CodeDescription description = CodeDescription::parse(message.body);
    const u64 key = description.head.key;
    codes_[key] = {std::move(description), message.task.pid};
}

void CodeObjects::introduce(Code& code) {
    const CodeDescription& description = code.description;
    const auto first_line = static_cast<u32>(std::max(description.head.first_line, 0));
    const bool lacks_scope = description.head.versions.last <= 10;
    const SourceFiles::File& file = files_.find(description.file, code.pid, lacks_scope);
    const std::string name =
        lacks_scope ? files_.qualify(file, description.name, first_line, code.pid) : description.name;
    code.frame = {.function = interner_.function(file.image, name, first_line), .file = file.path};
}

std::optional<FrameId> CodeObjects::frame(const python_frame& walked) {
    const auto found = codes_.find(walked.key);
    if (found == codes_.end()) return std::nullopt;
    Code& code = found->second;
    const auto [entry, is_new] = code.frames.try_emplace(static_cast<u32>(walked.instruction));
    if (!is_new) return entry->second;
    if (code.frame.function == unknown_function) introduce(code);
    const python_code& head = code.description.head;
    code.frame.line = line_of(code.description.line_table, head.table_is_whole != 0, head.versions.first,
                              head.first_line, walked.instruction);
    return entry.value() = interner_.frame(code.frame);
}

void CodeObjects::forget_frames() {
    for (auto& [key, code] : codes_) {
        code.frame = {};
        code.frames = {};
    }
    files_.clear();
}

void CodeObjects::forget_expired(u64 time) {
    constexpr u64 life = u64{1} << PYTHON_KEY_LIFE_BITS;
    std::erase_if(codes_, [time](const auto& entry) { return entry.second.description.head.time + 2 * life < time; });
}

}  // namespace kprof::python
