#pragma once

#include <map>
#include <optional>

#include "base/processor.hpp"
#include "binary/symbol_table.hpp"
#include "events/records.hpp"
#include "profile/interner.hpp"

namespace kprof::collect {

/// Turns kernel addresses into frames that hold no absolute address. This base knows generated code, such as BPF.
class KernelFrames {
public:
    explicit KernelFrames(Interner& interner) : interner_(interner) {}
    virtual ~KernelFrames() = default;

    /// Called before each batch of samples.
    virtual void refresh() {}
    /// The profile has been replaced by an empty one, which has no sample from before that time.
    virtual void forget_frames(u64 /*time*/) {}
    virtual FrameId frame(RuntimeAddress address, u64 time) = 0;
    virtual void note_mapping(const events::MapRecord& /*mapping*/) {}
    /// The function that holds the address, or the data that starts at it. Its name is empty if there is none.
    virtual binary::Extent symbol_for(RuntimeAddress /*address*/, u64 /*time*/) { return {}; }
    /// For a sample that is known only to be somewhere in the kernel.
    FrameId placeless_frame() { return nameless_frame({.space = Space::kernel}); }
    void note_symbol(const events::KernelSymbolRecord& symbol);

protected:
    std::optional<FrameId> generated_frame(RuntimeAddress address);
    /// Null if there is none.
    [[nodiscard]] const events::KernelSymbolRecord* generated_at(RuntimeAddress address) const;
    [[nodiscard]] bool has_generated(RuntimeAddress start, u64 size) const;
    /// For a kernel whose base is hidden. `kernel` says which it is.
    FrameId anchored_frame(const Image& kernel, RuntimeAddress address, Processor processor);
    FrameId nameless_frame(const Image& image, u64 address = no_address);

    Interner& interner_;

private:
    std::map<RuntimeAddress, events::KernelSymbolRecord> generated_;
    std::optional<RuntimeAddress> anchor_;
};

}  // namespace kprof::collect
