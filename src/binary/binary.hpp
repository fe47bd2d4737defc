#pragma once

#include <memory>
#include <optional>

#include "binary/plt.hpp"
#include "binary/symbol_table.hpp"
#include "binary/unwind_entries.hpp"

namespace kprof::binary {

/// One build of an image: the file with its code and the file with its debug information, either of which may be
/// missing. Tables load on first use. For use by one thread at a time.
class Binary {
public:
    Binary(std::shared_ptr<ElfFile> code, std::shared_ptr<ElfFile> debug,
           SymbolTable::Rules rules = SymbolTable::Rules::user);

    [[nodiscard]] const std::shared_ptr<ElfFile>& code() const { return code_; }
    [[nodiscard]] const std::shared_ptr<ElfFile>& debug() const { return debug_; }
    /// Whichever there is, for what both agree on.
    [[nodiscard]] const ElfFile& file() const { return code_ ? *code_ : *debug_; }
    /// Whether functions that aren't exported have names.
    [[nodiscard]] bool has_full_symbols() const;

    [[nodiscard]] bool is_go() const { return is_go_; }

    /// From a symbol, a PLT stub or, without a name, an unwind entry. Never a mere neighbour.
    std::optional<Extent> function_at(LinkAddress address);

    const SymbolTable& symbols();
    /// These need the code.
    const UnwindEntries& unwind_entries();
    LinkageTable& linkage();

private:
    Extent with_all_names(Extent symbol);

    std::shared_ptr<ElfFile> code_;
    std::shared_ptr<ElfFile> debug_;
    std::shared_ptr<ElfFile> mini_debug_;
    SymbolTable::Rules rules_;
    bool is_go_;
    mutable std::optional<bool> has_full_symbols_;
    /// What names point into, besides the files.
    std::unique_ptr<std::string> go_table_ = std::make_unique<std::string>();
    std::map<u64, std::string> shared_names_;
    std::optional<SymbolTable> symbols_;
    std::optional<UnwindEntries> unwind_entries_;
    std::optional<LinkageTable> linkage_;
};

}  // namespace kprof::binary
