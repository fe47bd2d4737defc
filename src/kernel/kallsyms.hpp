#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "binary/symbol_table.hpp"

namespace kprof::kernel {

/// The text symbols of one boot of one kernel, at their runtime addresses.
class Kallsyms {
public:
    /// Also reads System.map and `nm` listings. Returns nothing when the addresses are zeroed or the kernel's own
    /// symbols are missing.
    static std::optional<Kallsyms> parse(std::string listing);
    /// For a file that the user named: throws with the cause.
    static Kallsyms load(const std::string& path);

    [[nodiscard]] const binary::SymbolTable& core() const { return core_; }
    /// `_text`, or `_stext` on kernels that don't list it.
    [[nodiscard]] RuntimeAddress base() const { return text_.value_or(stext_); }
    [[nodiscard]] bool has_text() const { return text_.has_value(); }
    [[nodiscard]] RuntimeAddress stext() const { return stext_; }

    /// The symbols of a module, or of "bpf". The last is taken to end a page on.
    [[nodiscard]] binary::SymbolTable module(const std::string& name) const;

private:
    std::shared_ptr<const std::string> listing_;
    binary::SymbolTable core_;
    std::map<std::string, std::vector<binary::SymbolTable::Candidate>, std::less<>> modules_;
    std::optional<RuntimeAddress> text_;
    RuntimeAddress stext_;
};

/// Whether /proc/kallsyms shows this user real addresses. Reads only its start.
bool kallsyms_is_visible(const std::string& proc);

}  // namespace kprof::kernel
