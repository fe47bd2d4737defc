#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "binary/symbol_listing.hpp"

namespace kprof::kernel {

/// The text symbols of one boot of one kernel, at their runtime addresses.
class Kallsyms {
public:
    /// For the text of /proc/kallsyms, which has the kernel's own symbols first, in order. Returns nothing when the
    /// addresses are zeroed or those symbols are missing.
    static std::optional<Kallsyms> parse(std::string listing);
    /// For a file that the user named, which may also be a System.map or an `nm` listing. Throws with the cause.
    static Kallsyms load(const std::string& path);

    /// Searches the text itself, which for the addresses of a recording is far quicker than making `core`.
    [[nodiscard]] std::optional<binary::Extent> find(RuntimeAddress address) const;
    /// The kernel's own symbol, of code or data, at this very address; "" if there is none.
    [[nodiscard]] std::string_view symbol_at(RuntimeAddress address) const;
    [[nodiscard]] const binary::SymbolTable& core() const;
    [[nodiscard]] std::string_view core_lines() const { return core_lines_; }
    /// `_text`, or `_stext` on kernels that don't list it.
    [[nodiscard]] RuntimeAddress base() const { return text_.value_or(stext_); }
    [[nodiscard]] bool has_text() const { return text_.has_value(); }
    [[nodiscard]] RuntimeAddress stext() const { return stext_; }

    /// The symbols of a module, or of "bpf". The last is taken to end a page on. `more` are any that it doesn't list.
    [[nodiscard]] binary::SymbolTable module(const std::string& name,
                                             std::vector<binary::SymbolTable::Candidate> more = {}) const;

private:
    [[nodiscard]] u64 end_of_section(u64 address) const;
    [[nodiscard]] binary::SymbolTable table_of(std::string_view lines) const;

    std::shared_ptr<const std::string> listing_;
    std::string_view core_lines_;
    mutable std::optional<binary::SymbolTable> core_;
    std::map<std::string, std::vector<binary::SymbolTable::Candidate>, std::less<>> modules_;
    std::optional<RuntimeAddress> text_;
    RuntimeAddress stext_;
    /// 0 where they aren't listed.
    u64 text_end_ = 0, init_start_ = 0, init_end_ = 0;
};

/// The lines of a file that the user named, which point into `text`. Throws with the cause.
std::vector<binary::ListedSymbol> parse_saved_listing(std::string_view text, const std::string& path);
/// For symbols without sizes, where nothing tells where their code ends.
binary::SymbolTable table_without_sections(std::vector<binary::SymbolTable::Candidate> candidates);

/// Reads /proc/kallsyms on a thread of its own, since the kernel takes tens of milliseconds to write it.
class KallsymsReader {
public:
    /// That thread also shows them to `on_read`.
    explicit KallsymsReader(const std::string& proc, std::function<void(const Kallsyms&)> on_read = nullptr);
    /// Gives up on what nobody has asked for.
    ~KallsymsReader() { abandoned_ = true; }

    /// In monotonic time.
    [[nodiscard]] u64 started() const { return started_; }
    /// Waits for the symbols, which can be taken once. Nothing if they are hidden.
    std::optional<Kallsyms> take() { return symbols_.get(); }

private:
    u64 started_;
    std::atomic<bool> abandoned_ = false;
    std::future<std::optional<Kallsyms>> symbols_;
};

/// Whether /proc/kallsyms shows this user real addresses. Reads only its start.
bool kallsyms_is_visible(const std::string& proc);

}  // namespace kprof::kernel
