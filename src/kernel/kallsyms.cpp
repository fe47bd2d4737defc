#include "kernel/kallsyms.hpp"

#include <elf.h>

#include "base/input_file.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

namespace kprof::kernel {
namespace {

using binary::SymbolTable;
constexpr u64 page = 4096;

struct Line {
    u64 address = 0;
    char type = 0;
    std::string_view name;
    std::string_view module;

    [[nodiscard]] bool is_code() const { return type == 't' || type == 'T' || type == 'w' || type == 'W'; }
};

std::optional<Line> parse_line(std::string_view text) {
    const auto address = parse_unsigned(next_word(text), 16);
    const std::string_view type = next_word(text);
    const std::string_view name = next_word(text);
    const std::string_view module = next_word(text);
    const bool bracketed = module.size() > 2 && module.front() == '[' && module.back() == ']';
    if (!address || type.size() != 1 || name.empty() || (!module.empty() && !bracketed)) return std::nullopt;
    return Line{*address, type.front(), name, bracketed ? module.substr(1, module.size() - 2) : module};
}

}  // namespace

std::optional<Kallsyms> Kallsyms::parse(std::string listing) {
    Kallsyms symbols;
    symbols.listing_ = std::make_shared<const std::string>(std::move(listing));
    std::vector<SymbolTable::Candidate> core;
    core.reserve(symbols.listing_->size() / 40);
    u64 text_end = 0;
    u64 init_start = 0;
    u64 init_end = 0;
    for (std::string_view rest = *symbols.listing_; !rest.empty();) {
        const auto line = parse_line(next_line(rest));
        if (!line || line->address == 0) continue;
        if (line->module.empty() && line->name.starts_with('_')) {
            if (line->name == "_text") symbols.text_ = {line->address};
            if (line->name == "_stext") symbols.stext_ = {line->address};
            if (line->name == "_etext") text_end = line->address;
            if (line->name == "_sinittext") init_start = line->address;
            if (line->name == "_einittext") init_end = line->address;
        }
        if (!line->is_code()) continue;
        const u8 binding = line->type == 'T' ? STB_GLOBAL : line->type == 't' ? STB_LOCAL : STB_WEAK;
        (line->module.empty() ? core : symbols.modules_[std::string(line->module)])
            .push_back({line->name, line->address, 0, 0, binding});
    }
    if (core.empty() || symbols.base().value == 0) return std::nullopt;
    for (SymbolTable::Candidate& symbol : core) {
        symbol.bound = text_end == 0                ? symbol.start + 16 * page
                       : symbol.start < text_end    ? text_end
                       : symbol.start >= init_start ? init_end
                                                    : 0;
    }
    symbols.core_ = SymbolTable(std::move(core), SymbolTable::Rules::kernel);
    return symbols;
}

Kallsyms Kallsyms::load(const std::string& path) {
    const InputFile file(path);
    std::string storage;
    const std::string_view text = decode_text(file.bytes(), storage);
    size_t number = 0;
    bool has_addresses = false;
    for (std::string_view rest = text; !rest.empty();) {
        const std::string_view raw = trim(next_line(rest));
        ++number;
        const auto line = parse_line(raw);
        has_addresses |= line && line->address != 0;
        // A symbol that is skipped would give its code to the one before.
        if (!line && !raw.empty() && !raw.starts_with('#') && !raw.starts_with("U ") && !raw.starts_with("w ")) {
            fail("{} is not a kallsyms listing: line {} is not 'ADDRESS TYPE NAME'", path, number);
        }
    }
    if (number != 0 && !has_addresses)
        fail("{} has only zeros for addresses; save /proc/kallsyms as root, with kernel.kptr_restrict below 2", path);
    auto symbols = parse(std::string(text));
    if (!symbols)
        fail("{} doesn't list the kernel's own symbols (no _text or _stext); use a copy of /proc/kallsyms", path);
    return std::move(*symbols);
}

SymbolTable Kallsyms::module(const std::string& name) const {
    const auto found = modules_.find(name);
    if (found == modules_.end()) return {};
    std::vector<SymbolTable::Candidate> candidates = found->second;
    std::sort(candidates.begin(), candidates.end(), [](const auto& a, const auto& b) { return a.start < b.start; });
    // Symbols that are far apart lie in different allocations, with other code between them.
    constexpr u64 largest_function = 16 * page;
    u64 next = ~u64{0};
    u64 bound = 0;
    for (auto symbol = candidates.rbegin(); symbol != candidates.rend(); ++symbol) {
        if (symbol->start != next) bound = next - symbol->start <= largest_function ? next : symbol->start + page;
        symbol->bound = bound;
        next = symbol->start;
    }
    return {std::move(candidates), SymbolTable::Rules::kernel};
}

bool kallsyms_is_visible(const std::string& proc) {
    const Descriptor file = open_regular(proc + "/kallsyms");
    const std::string start = file ? read_at(file, 0, 4096) : "";
    for (std::string_view rest = start; contains(rest, "\n");) {
        const auto line = parse_line(next_line(rest));
        if (line && line->address != 0) return true;
    }
    return false;
}

}  // namespace kprof::kernel
