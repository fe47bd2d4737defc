#pragma once

#include <set>

#include "collect/stack_passes.hpp"
#include "python/code_objects.hpp"
#include "python/walker.hpp"

namespace kprof::collect {

/// Finds each Python frame of a sample its place among the native ones.
class PythonFrames {
public:
    /// Without a walker it only tells which samples lack their frames.
    PythonFrames(Interner& interner, python::Walker* walker, std::string proc)
        : walker_(walker), codes_(interner, std::move(proc)) {}

    /// A process runs this interpreter, or is about to.
    void expect(const python::Interpreter& interpreter);
    void learn(Bytes record) { codes_.learn(python::Message::parse(record)); }
    /// Fills in the Python part of the draft.
    void place(const PendingSample& sample, StackDraft& draft);
    void settle(u64 time) { codes_.forget_expired(time); }
    void forget_frames() { codes_.forget_frames(); }
    /// Says why samples lack their frames, if those are a hundredth of all.
    void advise(const PythonCounts& counts, u64 samples, Diagnostics& warnings) const;

private:
    bool name_frames(StackDraft& draft);
    [[nodiscard]] bool find_hosts(const PendingSample& sample, StackDraft& draft) const;
    PythonOutcome excuse(const PendingSample& sample, const StackDraft& draft);

    python::Walker* walker_;
    bool has_loaded_ = false;
    python::CodeObjects codes_;
    python::Walk walk_;
    std::set<std::string> unsupported_;
};

}  // namespace kprof::collect
