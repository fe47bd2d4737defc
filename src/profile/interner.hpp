#pragma once

#include <deque>
#include <map>
#include <span>
#include <string>
#include <unordered_map>

#include "base/hash_map.hpp"
#include "profile/stack_index.hpp"

namespace kprof {

/// Adds to a profile's tables, giving equal entries one id. Throws when a table passes its limit.
class Interner {
public:
    explicit Interner(Profile& profile) : profile_(profile) {}

    ImageId image(const Image& image);
    FunctionId function(ImageId image, std::string_view name, u64 start = no_address);
    SourceFileId source_file(const std::string& path);
    FrameId frame(const Frame& frame);
    /// A frame that is distinct from every other, for one that may be renamed later.
    FrameId new_frame(const Frame& frame);
    StackId stack(StackId caller, FrameId frame) { return stacks_.intern(profile_.stacks, {caller, frame}); }
    /// `frames` is outermost first.
    StackId stack(std::span<const FrameId> frames);
    ThreadId thread(const Thread& thread);
    FieldsId field_set(const std::string& set);
    /// Takes out the stacks and threads that none of these samples has, and gives the samples their new ids.
    void keep_only(std::deque<Sample>& samples);
    /// For a profile that has been replaced by another.
    void start_afresh();

private:
    /// Finds entries by hash. It catches up with its table on use, so that unused indexes cost nothing.
    template <typename Entry>
    class Index {
    public:
        u32 intern(std::vector<Entry>& table, const Entry& entry, u64 limit, const char* noun);

    private:
        WordMap<u32> ids_;
        size_t indexed_ = 0;
    };

    Profile& profile_;
    Index<Image> images_;
    Index<Function> functions_;
    Index<std::string> source_files_;
    Index<std::string> field_sets_;
    Index<Frame> frames_;
    Index<Thread> threads_;
    StackIndex stacks_;
};

}  // namespace kprof
