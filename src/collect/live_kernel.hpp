#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "collect/kernel_frames.hpp"
#include "kernel/identity.hpp"
#include "kernel/kallsyms.hpp"
#include "kernel/module_watcher.hpp"
#include "kernel/symbol_cache.hpp"

namespace kprof::collect {

/// Names for a running kernel whose kallsyms is hidden, already checked against it.
struct SuppliedKernelNames {
    /// Takes an address of the table.
    std::function<std::optional<binary::Extent>(u64)> find;
    /// The table's address of `_text` or `_stext`, and where that is now.
    u64 table_base = 0;
    RuntimeAddress base;
    Addressing addressing = Addressing::text;

    static SuppliedKernelNames from(const std::shared_ptr<const kernel::Kallsyms>& symbols);
};

/// Names the running kernel's code from kallsyms, which is read again whenever a new module needs it. If the kernel's
/// own symbols are in the cache, it is read only once a sample is in other code.
class LiveKernel : public KernelFrames {
public:
    LiveKernel(Profile& profile, Interner& interner, const SystemRoots& roots,
               std::optional<SuppliedKernelNames> supplied);

    /// Starts on the symbols before the first sample needs them.
    void read_ahead();
    /// Waits for that, if it is under way.
    void finish_reading() {
        if (reader_ || cached_.valid()) load_core();
    }
    /// A module has names only for the time between two looks. Any thread may take one.
    void look_at_modules() { watcher_.poll(); }
    void refresh() override;
    void forget_frames(u64 time) override;
    FrameId frame(RuntimeAddress address, u64 time) override;
    binary::Extent symbol_for(RuntimeAddress address, u64 time) override;
    /// Where a function that has had a frame lies; nothing if it has gone by then.
    std::optional<binary::Extent> place_of(FunctionId function, u64 time);
    /// Those of ftrace and kprobes. The kernel tells of them only while an event is enabled, which is too late for the
    /// ones that opening that event makes.
    void add_trampolines(const kernel::Kallsyms& listing);
    /// For a function that the kernel has named itself. `module` is empty for its own.
    FrameId named_frame(std::string_view function, std::string_view module);

private:
    struct ModuleNames {
        /// Keeps `symbols` alive.
        std::shared_ptr<const kernel::Kallsyms> source;
        binary::SymbolTable symbols;
        WordMap<FrameId> frames;
    };

    void read_into_cache();
    void load_core();
    /// `time` is that of the sample that needs them.
    void load_kallsyms(u64 time);
    void add_bpf_snapshot(u64 time);
    [[nodiscard]] std::optional<size_t> module_at(RuntimeAddress address, u64 time) const;
    FrameId module_frame(size_t index, RuntimeAddress address, u64 time);
    ModuleNames& names_of(size_t index, u64 time);

    Profile& profile_;
    SystemRoots roots_;
    Image kernel_;
    kernel::ModuleWatcher watcher_;
    std::vector<kernel::ModuleLifetime> modules_;
    std::map<size_t, ModuleNames> module_names_;
    kernel::SymbolCache cache_;
    std::future<std::optional<kernel::SymbolCache::Found>> cached_;
    std::optional<kernel::KallsymsReader> reader_;
    bool has_core_ = false;
    bool has_listing_ = false;
    /// Of the kernel itself, at the addresses of `core_`'s table.
    std::shared_ptr<const kernel::Kallsyms> core_symbols_;
    std::shared_ptr<const kernel::Kallsyms> kallsyms_;

    std::optional<SuppliedKernelNames> core_;
    WordMap<FrameId> core_frames_;
    /// By function, an address in it.
    WordMap<u64> places_;
};

}  // namespace kprof::collect
