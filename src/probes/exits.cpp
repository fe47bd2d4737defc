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
        return is_sound && !function.guessed ? code : std::vector<Instruction>();
    }

    /// Go checks its stack first and, having grown it, starts the function anew.
    [[nodiscard]] LinkAddress entry_of(const std::vector<Instruction>& code) const {
        constexpr size_t longest_check = 5;
        const bool restarts = binary_.is_go() && std::any_of(code.begin(), code.end(), [&](const Instruction& each) {
                                  return each.flow == Flow::jumps && each.target == code.front().address;
                              });
        for (size_t i = 0; restarts && i < std::min(code.size(), longest_check); ++i) {
            if (code[i].mnemonic() == "jbe") return code[i].address + code[i].size;
        }
        return code.front().address;
    }

    void scan(const std::vector<Instruction>& code, bool is_own) {
        const LinkAddress start = code.front().address;
        const u64 size = code.back().address + code.back().size - start;
        for (const Instruction& instruction : code) {
            if (instruction.flow == Flow::returns)
                points.emplace_back(instruction.address, is_own ? Kind::returns : Kind::returns_for_it);
            if (instruction.flow == Flow::onwards || !instruction.target) continue;
            reenters_ |= is_own && *instruction.target == entry_;
            if (*instruction.target - start >= size) follow(instruction, is_own);
        }
    }

    void follow(const Instruction& jump, bool is_own) {
        const std::optional<Extent> callee = binary_.function_at(*jump.target);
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
