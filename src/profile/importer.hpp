#pragma once

#include "profile/interner.hpp"

namespace kprof {

/// Copies entries from one profile to another when they are first asked for.
class Importer {
public:
    Importer(Interner& into, const Profile& from);

    StackId stack(StackId id);
    FrameId frame(FrameId id);
    ThreadId thread(ThreadId id);
    /// `suffix` keeps the numbered objects of this profile apart from those of others.
    FieldsId field_set(FieldsId id, std::string_view suffix);
    /// That of the functions that have been copied.
    void add_running_code(std::vector<RunningCode>& into) const;

private:
    FunctionId function(FunctionId id);

    Interner& interner_;
    const Profile& from_;
    std::vector<u32> images_, functions_, frames_, stacks_, threads_;
    std::vector<StackId> missing_;
};

}  // namespace kprof
