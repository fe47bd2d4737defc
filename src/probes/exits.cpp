#include "probes/exits.hpp"

#include <set>

#include "base/text.hpp"
#include "binary/demangle.hpp"
#include "binary/disassembler.hpp"

namespace kprof::probes {
namespace {

using binary::Extent;
using binary::Instruction;
using Flow = Instruction::Flow;
using Kind = Meaning::Kind;

/// Each costs probes, which also slow its other callers.
constexpr size_t most_followed = 8;

bool refers_to(const Instruction& instruction, LinkAddress start, u64 size) {
    const size_t at = instruction.target ? std::string::npos : instruction.text.find("0x");
    const size_t end = instruction.text.find_first_not_of("0123456789abcdefx", at);
    const auto value =
        at != std::string::npos ? parse_unsigned(instruction.text.substr(at, end - at), 16) : std::nullopt;
    return value && *value != start.value && *value - start.value < size;
}

/// Assembly can keep data among its instructions. Where a function points into itself, only what its own jumps lead to
/// stays code. Elsewhere all does, since an exception's handler or a switch's case is reached in other ways.
std::vector<Instruction> without_tables(std::vector<Instruction> code) {
    const LinkAddress start = code.front().address;
    const u64 size = code.back().address + code.back().size - start;
    if (std::none_of(code.begin(), code.end(), [&](const Instruction& each) { return refers_to(each, start, size); }))
        return code;
    std::vector<bool> is_reached(code.size());
    for (std::vector<LinkAddress> waiting{start}; !waiting.empty();) {
        const LinkAddress address = waiting.back();
        waiting.pop_back();
        auto next = std::partition_point(code.begin(), code.end(),
                                         [address](const Instruction& each) { return each.address < address; });
        if (next == code.end() || next->address != address) return {};
        for (; next != code.end() && !is_reached[static_cast<size_t>(next - code.begin())]; ++next) {
            is_reached[static_cast<size_t>(next - code.begin())] = true;
            if (next->target && *next->target - start < size) waiting.push_back(*next->target);
            if (next->flow == Flow::jumps || next->flow == Flow::returns) break;
        }
    }
    for (size_t i = 0; i < code.size(); ++i) code[i].flow = is_reached[i] ? code[i].flow : Flow::onwards;
    return code;
}

class ExitFinder {
public:
    ExitFinder(binary::Binary& binary, const Extent& function) : binary_(binary), function_(function) {}

    std::vector<std::pair<LinkAddress, Kind>> points;

    /// Returns why it can't be timed, or "".
    std::string run() {
        const std::vector<Instruction> code = code_of(function_);
        if (code.empty()) return "not every instruction can be told, and a probe inside one would break the program";
        if (binary_.is_go() && (binary_.file().word_size() != 8 || function_.name.ends_with(".abi0")))
            return "no register holds the goroutine";
        entry_ = entry_of(code);
        points = {{entry_, Kind::enters}};
        seen_ = {function_.start};
        scan(code, true);
        return reenters_ ? "a loop starts at the first instruction, so a probe there would count its turns" : "";
    }

private:
    /// Empty unless it is certain where each starts.
    [[nodiscard]] std::vector<Instruction> code_of(const Extent& function) const {
        const binary::ElfFile& file = *binary_.code();
        std::vector<Instruction> code =
            binary::disassemble(file, file.read({function.start}, function.size), {function.start}, {});
        const bool is_sound = std::none_of(code.begin(), code.end(),
                                           [](const Instruction& each) { return each.flow == Flow::undecoded; });
        return is_sound && !function.guessed && !code.empty() ? without_tables(std::move(code))
                                                              : std::vector<Instruction>();
    }

    /// Go checks its stack first and, having grown it, starts the function anew.
    [[nodiscard]] LinkAddress entry_of(const std::vector<Instruction>& code) const {
        constexpr size_t longest_check = 6;
        const bool restarts = binary_.is_go() && std::any_of(code.begin(), code.end(), [&](const Instruction& each) {
                                  return each.flow == Flow::jumps && each.target == code.front().address;
                              });
        for (size_t i = 0; restarts && i < std::min(code.size(), longest_check); ++i) {
            if (code[i].mnemonic() == "jbe" || code[i].mnemonic() == "b.ls") return code[i].address + code[i].size;
        }
        return code.front().address;
    }

    void scan(const std::vector<Instruction>& code, bool is_own) {
        const LinkAddress start = code.front().address;
        const u64 size = code.back().address + code.back().size - start;
        for (const Instruction& instruction : code) {
            if (instruction.flow == Flow::returns)
                points.emplace_back(instruction.address, is_own ? Kind::returns : Kind::returns_for_it);
            if (instruction.flow == Flow::onwards || (!instruction.target && !instruction.slot)) continue;
            reenters_ |= is_own && instruction.target == entry_;
            if (!instruction.target || *instruction.target - start >= size) follow(instruction, is_own);
        }
    }

    /// A library calls its own exported functions by way of a stub or a slot. If that leads to another library's
    /// namesake, the probes here are never hit.
    [[nodiscard]] std::optional<Extent> callee_of(const Instruction& jump) const {
        const std::optional<Extent> direct = jump.target ? binary_.function_at(*jump.target) : std::nullopt;
        if (jump.target && !(direct && direct->name.ends_with("@plt"))) return direct;
        const std::string_view name =
            binary::without_version(direct ? direct->name : binary_.linkage().slot_at(jump.slot.value()));
        const auto is_it = [name](const auto& symbol) {
            return !name.empty() && binary::without_version(symbol.name) == name;
        };
        for (const Extent& function : binary_.symbols().all()) {
            const auto aliases = binary_.symbols().aliases_at(function.start);
            if (is_it(function) || std::any_of(aliases.begin(), aliases.end(), is_it)) return function;
        }
        return std::nullopt;
    }

    void follow(const Instruction& jump, bool is_own) {
        const std::optional<Extent> callee = callee_of(jump);
        if (!callee || callee->start == function_.start) return;
        const bool is_piece = contains(callee->name, ".cold");
        // A probe on a branch would be hit whether or not that is taken.
        if (!is_piece && is_own && jump.flow != Flow::jumps) return;
        if (!is_piece && is_own) points.emplace_back(jump.address, Kind::hands_over);
        if (seen_.size() > most_followed || !seen_.insert(callee->start).second) return;
        if (const std::vector<Instruction> code = code_of(*callee); !code.empty()) scan(code, is_own && is_piece);
    }

    binary::Binary& binary_;
    const Extent& function_;
    LinkAddress entry_;
    std::set<u64> seen_;
    bool reenters_ = false;
};

u64 offset_of(const binary::ElfFile& file, LinkAddress address) {
    for (const binary::Segment& segment : file.segments()) {
        if (address - segment.address < segment.file_size) return segment.offset.value + (address - segment.address);
    }
    fail("{} has code outside its segments", file.path());
}

}  // namespace

void add_user_function(Sites& sites, binary::Binary& binary, const Extent& function) {
    const std::string name = binary::shorten(binary::demangle(std::string(function.name)));
    ExitFinder finder(binary, function);
    if (const std::string obstacle = finder.run(); !obstacle.empty()) return sites.left_out[obstacle].push_back(name);
    const binary::ElfFile& file = *binary.code();
    for (const auto& [address, kind] : finder.points) {
        const Site wanted{.file = file.path(), .place = offset_of(file, address), .is_in_go = binary.is_go()};
        auto site = std::find_if(sites.sites.begin(), sites.sites.end(), [&](const Site& known) {
            return known.file == wanted.file && known.place == wanted.place;
        });
        if (site == sites.sites.end()) site = sites.sites.insert(site, wanted);
        site->meanings.push_back({kind, static_cast<u32>(sites.functions.size())});
    }
    sites.functions.push_back({name, false, function.start});
}

}  // namespace kprof::probes
