#include "profile/importer.hpp"

#include <algorithm>

#include "profile/fields.hpp"

namespace kprof {
namespace {

constexpr u32 unmapped = ~u32{0};

}  // namespace

Importer::Importer(Interner& into, const Profile& from)
    : interner_(into),
      from_(from),
      images_(from.images.size(), unmapped),
      functions_(from.functions.size(), unmapped),
      frames_(from.frames.size(), unmapped),
      stacks_(from.stacks.size(), unmapped),
      threads_(from.threads.size(), unmapped) {
    stacks_[empty_stack] = empty_stack;
}

StackId Importer::stack(StackId id) {
    for (StackId outer = id; stacks_[outer] == unmapped; outer = from_.stacks[outer].caller) missing_.push_back(outer);
    for (; !missing_.empty(); missing_.pop_back()) {
        const StackNode& node = from_.stacks[missing_.back()];
        stacks_[missing_.back()] = interner_.stack(stacks_[node.caller], frame(node.frame));
    }
    return stacks_[id];
}

ThreadId Importer::thread(ThreadId id) {
    if (threads_[id] == unmapped) threads_[id] = interner_.thread(from_.threads[id]);
    return threads_[id];
}

FieldsId Importer::field_set(FieldsId id, std::string_view suffix) {
    return id == 0 ? 0 : interner_.field_set(with_objects_marked(from_.field_sets[id], suffix));
}

void Importer::add_running_code(std::vector<RunningCode>& into) const {
    for (const RunningCode& code : from_.running_code) {
        const FunctionId function = functions_[code.function];
        if (function == unmapped) continue;
        const auto known = std::find_if(into.begin(), into.end(),
                                        [function](const RunningCode& each) { return each.function == function; });
        if (known == into.end()) {
            into.push_back({function, code.instructions});
        } else if (known->instructions != code.instructions) {
            known->instructions.clear();
        }
    }
}

FrameId Importer::frame(FrameId id) {
    if (frames_[id] != unmapped) return frames_[id];
    Frame copy = from_.frames[id];
    copy.function = function(copy.function);
    if (copy.host != unknown_frame) copy.host = frame(copy.host);
    if (copy.file != 0) copy.file = interner_.source_file(from_.source_files[copy.file]);
    return frames_[id] = interner_.frame(copy);
}

FunctionId Importer::function(FunctionId id) {
    if (functions_[id] != unmapped) return functions_[id];
    const Function& original = from_.functions[id];
    if (images_[original.image] == unmapped) images_[original.image] = interner_.image(from_.images[original.image]);
    return functions_[id] = interner_.function(images_[original.image], original.name, original.start);
}

}  // namespace kprof
