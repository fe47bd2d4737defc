#include "profile/interner.hpp"

#include <bit>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace kprof {
namespace {

u64 hash_of(const std::string& text) { return std::hash<std::string>()(text); }
u64 hash_of(const Image& image) {
    return hash_of(image.name) + mix(hash_of(image.path) + mix(hash_of(image.build_id + image.content_hash)));
}
u64 hash_of(const Function& function) { return hash_of(function.name) + mix(mix(function.start) + function.image); }
u64 hash_of(const Frame& frame) {
    return mix(mix(frame.address) + pack(frame.host, frame.function)) + pack(frame.file, frame.line);
}
u64 hash_of(const Thread& thread) {
    return hash_of(thread.comm) + mix(pack(static_cast<u32>(thread.pid), static_cast<u32>(thread.tid)));
}

template <typename Entry>
u32 append(std::vector<Entry>& table, const Entry& entry, u64 limit, const char* noun) {
    if (table.size() >= limit) fail("there are more {} than the limit of {}", noun, limit);
    table.push_back(entry);
    return static_cast<u32>(table.size() - 1);
}

}  // namespace

template <typename Entry>
u32 Interner::Index<Entry>::intern(std::vector<Entry>& table, const Entry& entry, u64 limit, const char* noun) {
    // Unequal entries with one hash move on to the next key.
    const auto find_or_claim = [&](const Entry& wanted, size_t id) {
        for (u64 key = hash_of(wanted);; ++key) {
            const auto [slot, claimed] = ids_.try_emplace(key, static_cast<u32>(id));
            if (claimed || table[slot->second] == wanted) return slot->second;
        }
    };
    for (; indexed_ < table.size(); ++indexed_) find_or_claim(table[indexed_], indexed_);
    const u32 id = find_or_claim(entry, table.size());
    if (id == table.size()) indexed_ = append(table, entry, limit, noun) + size_t{1};
    return id;
}

ImageId Interner::image(const Image& image) { return images_.intern(profile_.images, image, limits::images, "images"); }

FunctionId Interner::function(ImageId image, std::string_view name, u64 start) {
    // Readers refuse such a name, but one in a program's symbols mustn't end its recording. A part of it would be
    // wrong.
    const Function function{image, std::string(name.size() <= limits::name_bytes ? name : ""), start};
    return functions_.intern(profile_.functions, function, limits::functions, "functions");
}

SourceFileId Interner::source_file(const std::string& path) {
    return source_files_.intern(profile_.source_files, path, limits::functions, "source files");
}

FrameId Interner::frame(const Frame& frame) { return frames_.intern(profile_.frames, frame, limits::frames, "frames"); }

FrameId Interner::new_frame(const Frame& frame) { return append(profile_.frames, frame, limits::frames, "frames"); }

ThreadId Interner::thread(const Thread& thread) {
    return threads_.intern(profile_.threads, thread, limits::threads, "threads");
}

FieldsId Interner::field_set(const std::string& set) {
    return field_sets_.intern(profile_.field_sets, set, limits::field_sets, "combinations of fields");
}

StackId Interner::stack(std::span<const FrameId> frames) {
    if (frames.size() > limits::stack_depth) fail("a stack is deeper than the limit of {} frames", limits::stack_depth);
    StackId id = empty_stack;
    for (const FrameId frame : frames) id = stack(id, frame);
    return id;
}

void Interner::start_afresh() {
    images_ = {};
    functions_ = {};
    source_files_ = field_sets_ = {};
    frames_ = {};
    threads_ = {};
    stacks_ = {};
}

void Interner::keep_only(std::deque<Sample>& samples) {
    const std::vector<StackNode> stacks = std::exchange(profile_.stacks, {StackNode{}});
    const std::vector<Thread> threads = std::exchange(profile_.threads, {Thread{}});
    threads_ = {};
    stacks_ = {};

    std::vector<bool> is_used(stacks.size());
    for (const Sample& sample : samples) is_used[sample.stack] = true;
    for (size_t id = stacks.size() - 1; id > 0; --id) {
        if (is_used[id]) is_used[stacks[id].caller] = true;
    }
    std::vector<StackId> renewed(stacks.size());
    for (size_t id = 1; id < stacks.size(); ++id) {
        if (is_used[id]) renewed[id] = stack(renewed[stacks[id].caller], stacks[id].frame);
    }
    for (Sample& sample : samples) {
        sample.stack = renewed[sample.stack];
        sample.thread = thread(threads[sample.thread]);
    }
}

}  // namespace kprof
