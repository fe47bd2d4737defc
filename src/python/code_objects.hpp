#pragma once

#include <unordered_map>

#include "python/messages.hpp"
#include "python/source_files.hpp"

namespace kprof::python {

/// The functions that the walker has described, by their keys.
class CodeObjects {
public:
    CodeObjects(Interner& interner, std::string proc) : interner_(interner), files_(interner, std::move(proc)) {}

    void learn(const Message& message);
    /// Nothing if its description never came.
    std::optional<FrameId> frame(const python_frame& walked);
    /// No sample from before `time` is still to come.
    void forget_expired(u64 time);
    /// The profile has been replaced by an empty one.
    void forget_frames();

private:
    struct Code {
        CodeDescription description;
        i32 pid = 0;
        /// Without a function until it is first used, since its interpreter may turn out to be of another version.
        Frame frame;
        /// By instruction.
        WordMap<FrameId> frames;
    };

    void introduce(Code& code);

    Interner& interner_;
    SourceFiles files_;
    std::unordered_map<u64, Code> codes_;
};

}  // namespace kprof::python
