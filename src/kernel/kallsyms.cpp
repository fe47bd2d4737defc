#include "kernel/kallsyms.hpp"

#include <cstring>

#include "base/clock.hpp"
#include "base/input_file.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "binary/symbol_listing.hpp"

namespace kprof::kernel {
namespace {

using binary::SymbolTable;
using Line = binary::ListedSymbol;
constexpr u64 page = 4096;

/// Where the line that holds this position starts, and where the next one does.
size_t line_start(std::string_view lines, size_t position) {
    return position == 0 ? 0 : lines.rfind('\n', position - 1) + 1;
}

size_t line_end(std::string_view lines, size_t position) {
    return std::min(lines.find('\n', position), lines.size() - 1) + 1;
}

Line line_at(std::string_view lines, size_t position) {
    lines.remove_prefix(line_start(lines, position));
    return Line::parse(next_line(lines)).value_or(Line());
}

/// 0 if it isn't listed.
u64 address_of(std::string_view lines, std::string_view name) {
    const std::string ending = fmt::format(" {}\n", name);
    const auto* found = static_cast<const char*>(memmem(lines.data(), lines.size(), ending.data(), ending.size()));
    return found != nullptr ? line_at(lines, static_cast<size_t>(found - lines.data())).address : 0;
}

/// Where the first line with a higher address starts.
size_t first_above(std::string_view lines, u64 address) {
    size_t low = 0;
    for (size_t high = lines.size(); low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (line_at(lines, middle).address <= address) {
            low = line_end(lines, middle);
        } else {
            high = line_start(lines, middle);
        }
    }
    return low;
}

/// In the order and spelling of /proc/kallsyms.
std::string as_the_kernel_lists(std::vector<Line> lines) {
    std::sort(lines.begin(), lines.end(), [](const Line& a, const Line& b) {
        return std::tie(a.module, a.address) < std::tie(b.module, b.address);
    });
    std::string listing;
    for (const Line& line : lines) {
        listing += fmt::format("{:x} {} {}", line.address, line.type, line.name);
        listing += line.module.empty() ? "\n" : fmt::format("\t[{}]\n", line.module);
    }
    return listing;
}

}  // namespace

std::optional<Kallsyms> Kallsyms::parse(std::string listing) {
    Kallsyms symbols;
    symbols.listing_ = std::make_shared<const std::string>(std::move(listing));
    const std::string_view all = *symbols.listing_;
    const std::string_view core = symbols.core_lines_ =
        all.substr(0, line_start(all, std::min(all.find('\t'), all.size())));
    if (const u64 text = address_of(core, "_text")) symbols.text_ = {text};
    symbols.stext_ = {address_of(core, "_stext")};
    if (symbols.base().value == 0) return std::nullopt;
    symbols.text_end_ = address_of(core, "_etext");
    const std::string_view after_text = core.substr(first_above(core, symbols.text_end_ - 1));
    symbols.init_start_ = address_of(after_text, "_sinittext");
    symbols.init_end_ = address_of(after_text, "_einittext");

    for (std::string_view rest = all.substr(core.size()); !rest.empty();) {
        const auto line = Line::parse(next_line(rest));
        if (line && line->address != 0 && line->is_code())
            symbols.modules_[std::string(line->module)].push_back(line->candidate());
    }
    return symbols;
}

std::vector<Line> parse_saved_listing(std::string_view text, const std::string& path) {
    std::vector<Line> lines;
    size_t number = 0;
    for (std::string_view rest = text; !rest.empty();) {
        const std::string_view raw = trim(next_line(rest));
        ++number;
        const auto line = Line::parse(raw);
        if (line && line->address != 0) lines.push_back(*line);
        // A name with a blank is what two lines leave when they have run together.
        if (line ? contains(line->name, " ") : !Line::may_skip(raw)) {
            fail("{} is not a kallsyms listing: line {} is not 'ADDRESS TYPE NAME'", path, number);
        }
    }
    if (number != 0 && lines.empty())
        fail("{} has only zeros for addresses; save /proc/kallsyms as root, with kernel.kptr_restrict below 2", path);
    return lines;
}

Kallsyms Kallsyms::load(const std::string& path) {
    const InputFile file(path);
    std::string storage;
    auto symbols = parse(as_the_kernel_lists(parse_saved_listing(decode_text(file.bytes(), storage), path)));
    if (!symbols)
        fail("{} doesn't list the kernel's own symbols (no _text or _stext); use a copy of /proc/kallsyms", path);
    return std::move(*symbols);
}

u64 Kallsyms::end_of_section(u64 address) const {
    if (text_end_ == 0) return address + 16 * page;
    return address < text_end_ ? text_end_ : address >= init_start_ ? init_end_ : 0;
}

SymbolTable Kallsyms::table_of(std::string_view lines) const {
    std::vector<SymbolTable::Candidate> candidates;
    candidates.reserve(lines.size() / 40);
    while (!lines.empty()) {
        const auto line = Line::parse(next_line(lines));
        if (line && line->address != 0 && line->is_code())
            candidates.push_back(line->candidate(end_of_section(line->address)));
    }
    return {std::move(candidates), SymbolTable::Rules::kernel};
}

const SymbolTable& Kallsyms::core() const { return core_ ? *core_ : core_.emplace(table_of(core_lines_)); }

std::optional<binary::Extent> Kallsyms::find(RuntimeAddress address) const {
    const u64 bound = end_of_section(address.value);
    if (address.value >= bound) return std::nullopt;

    // Enough is all the names of the last code at or below the address, and the next code after it.
    size_t start = first_above(core_lines_, address.value);
    size_t end = start;
    while (start > 0 && !line_at(core_lines_, start - 1).is_code()) start = line_start(core_lines_, start - 1);
    if (start == 0) return std::nullopt;
    const u64 function = line_at(core_lines_, start - 1).address;
    while (start > 0 && line_at(core_lines_, start - 1).address == function) start = line_start(core_lines_, start - 1);
    for (Line line; end < core_lines_.size() && !line.is_code() && line.address < bound;
         end = line_end(core_lines_, end))
        line = line_at(core_lines_, end);

    const SymbolTable nearby = table_of(core_lines_.substr(start, end - start));
    const binary::Extent* found = nearby.find(address.value);
    return found != nullptr ? std::optional(*found) : std::nullopt;
}

SymbolTable Kallsyms::module(const std::string& name, std::vector<SymbolTable::Candidate> more) const {
    const auto found = modules_.find(name);
    if (found == modules_.end()) return {};
    more.insert(more.end(), found->second.begin(), found->second.end());
    return table_without_sections(std::move(more));
}

std::string_view Kallsyms::symbol_at(RuntimeAddress address) const {
    const size_t after = first_above(core_lines_, address.value);
    const Line line = after == 0 ? Line() : line_at(core_lines_, after - 1);
    return line.address == address.value ? line.name : "";
}

SymbolTable table_without_sections(std::vector<SymbolTable::Candidate> candidates) {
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

KallsymsReader::KallsymsReader(const std::string& proc, std::function<void(const Kallsyms&)> on_read)
    : started_(monotonic_time()) {
    symbols_ = std::async(std::launch::async, [this, proc, on_read = std::move(on_read)]() -> std::optional<Kallsyms> {
        const Descriptor file = kallsyms_is_visible(proc) ? open_regular(proc + "/kallsyms") : Descriptor();
        std::string listing;
        // Room that is never used costs nothing.
        listing.reserve(size_t{32} << 20);
        while (append_from(file, listing.size(), page, listing) != 0) {
            if (abandoned_) return std::nullopt;
        }
        auto symbols = Kallsyms::parse(std::move(listing));
        // A file that has been mounted over the kernel's has a size, and may be of any kernel.
        if (symbols && on_read && file.status().st_size == 0) on_read(*symbols);
        return symbols;
    });
}

bool kallsyms_is_visible(const std::string& proc) {
    const Descriptor file = open_regular(proc + "/kallsyms");
    const std::string start = file ? read_at(file, 0, 4096) : "";
    for (std::string_view rest = start; contains(rest, "\n");) {
        const auto line = Line::parse(next_line(rest));
        if (line && line->address != 0) return true;
    }
    return false;
}

}  // namespace kprof::kernel
