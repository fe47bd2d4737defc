#pragma once

#include <memory>
#include <optional>

#include "collect/kernel_namer.hpp"
#include "kernel/identity.hpp"
#include "kernel/kallsyms.hpp"
#include "kernel/module_watcher.hpp"

namespace kprof::collect {

/// Names for a running kernel whose kallsyms is hidden, already checked against it.
struct SuppliedKernelNames {
    /// Keeps `symbols` alive.
    std::shared_ptr<const void> owner;
    const binary::SymbolTable* symbols = nullptr;
    /// The table's address of `_text` or `_stext`, and where that is now.
    u64 table_base = 0;
    RuntimeAddress base;
    Addressing addressing = Addressing::text;
};

/// Names the running kernel's code from kallsyms, which is read when the first kernel sample needs it.
class LiveKernel : public KernelNamer {
public:
    LiveKernel(Profile& profile, Interner& interner, const SystemRoots& roots,
               std::optional<SuppliedKernelNames> supplied);

    void refresh() override;
    FrameId frame(RuntimeAddress address, u64 time) override;

private:
    struct ModuleNames {
        /// Keeps `symbols` alive.
        std::shared_ptr<const kernel::Kallsyms> source;
        binary::SymbolTable symbols;
        WordMap<FrameId> frames;
    };

    void load_kallsyms();
    void add_bpf_snapshot();
    [[nodiscard]] std::optional<size_t> module_at(RuntimeAddress address, u64 time) const;
    FrameId module_frame(size_t index, RuntimeAddress address);
    ModuleNames& names_of(size_t index);

    Profile& profile_;
    SystemRoots roots_;
    Image kernel_;
    kernel::ModuleWatcher watcher_;
    std::vector<kernel::ModuleLifetime> modules_;
    std::map<size_t, ModuleNames> module_names_;
    bool loaded_ = false;
    std::shared_ptr<const kernel::Kallsyms> kallsyms_;
    u64 kallsyms_read_at_ = 0;
    std::optional<SuppliedKernelNames> core_;
    WordMap<FrameId> core_frames_;
};

}  // namespace kprof::collect
