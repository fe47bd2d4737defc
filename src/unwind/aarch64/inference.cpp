#include "unwind/aarch64/inference.hpp"

#include <map>
#include <set>
#include <utility>
#include <vector>

namespace kprof::unwind::aarch64 {
namespace {

/// A load or store of one register or two, at a constant distance from another.
struct Transfer {
    bool loads = false;
    /// Only whole general registers are listed.
    std::vector<u32> registers;
    i64 offset = 0;
    /// What it adds to that other register.
    i64 change = 0;
};

std::optional<Transfer> transfer_in(Word word) {
    const bool is_vector = word.field(26, 1) != 0;
    Transfer transfer{.loads = word.field(22, 1) != 0};
    // 1 changes the register afterwards, and 3 beforehand.
    u32 indexing = 0;
    if (word.is(0x3a000000, 0x28000000)) {
        const u32 size = word.field(30, 2);
        transfer.offset = word.signed_field(15, 7) * (4 << (is_vector ? size : size / 2));
        indexing = word.field(23, 2);
        if (!is_vector && size == 2) transfer.registers = {word.target(), word.field(10, 5)};
    } else if (word.is(0x3b200000, 0x38000000) || word.is(0x3b000000, 0x39000000)) {
        const bool is_scaled = word.field(24, 1) != 0;
        transfer.offset = is_scaled ? i64{word.field(10, 12)} << word.field(30, 2) : word.signed_field(12, 9);
        indexing = is_scaled ? 0 : word.field(10, 2);
        if (word.is(0xc4800000, 0xc0000000)) transfer.registers = {word.target()};
    } else {
        return std::nullopt;
    }
    if (indexing % 2 == 1) transfer.change = transfer.offset;
    if (indexing == 1) transfer.offset = 0;
    return transfer;
}

/// A value in terms of a register as it was at the start of a path.
struct Value {
    u32 base = sp;
    i64 offset = 0;

    auto operator<=>(const Value&) const = default;  // NOLINT(modernize-use-nullptr): it sees the implicit 0
};

/// What is known of the registers and the stack at one instruction, along one path.
class Path {
public:
    LinkAddress next;

    Path(LinkAddress start, bool after_call) : next(start) {
        for (u32 name = 0; name < pc; ++name) contents_[name].value = Value{name};
        if (after_call) contents_[lr] = {};
    }

    void execute(Word word) {
        const std::optional<Value> source = contents_[word.source()].value;
        const auto moved = [&source](i64 distance) {
            return source ? std::optional(Value{source->base, source->offset + distance}) : std::nullopt;
        };
        if (word.calls()) {
            contents_[lr] = {};
        } else if (const auto transfer = transfer_in(word)) {
            for (size_t i = 0; i < transfer->registers.size(); ++i)
                move(transfer->loads, transfer->registers[i], moved(transfer->offset + 8 * static_cast<i64>(i)));
            if (transfer->change != 0) contents_[word.source()] = {moved(transfer->change)};
        } else if (word.is(0xbf800000, 0x91000000)) {
            const i64 amount = i64{word.field(10, 12)} << 12 * word.field(22, 1);
            contents_[word.target()] = {moved(word.field(30, 1) != 0 ? -amount : amount)};
        } else if (word.is(0xffe0ffe0, 0xaa0003e0) && word.target() != sp && word.field(16, 5) != sp) {
            contents_[word.target()] = contents_[word.field(16, 5)];
        } else if (word.is(0x1c000000, 0x10000000) || word.is(0x0e000000, 0x0a000000)) {
            // In most arithmetic that number is of the zero register. These are `add`, `sub` and `and`.
            if (word.target() != sp || word.is(0xbfe00000, 0x8b200000) || word.is(0xff800000, 0x92000000))
                contents_[word.target()] = {};
        } else if (word.is(0xffa0f81f, 0x0420501f)) {
            // `addvl`, by a length that isn't known.
            contents_[sp] = {};
        }
    }

    /// The rule at the path's start, given that it has come to a return through that register.
    [[nodiscard]] std::optional<Rule> finish(u32 link) const {
        const std::optional<Value>& top = contents_[sp].value;
        if (!top || (top->base != sp && top->base != fp) || top->offset < 0 || !std::in_range<i32>(top->offset))
            return std::nullopt;
        Rule rule{Rule::Kind::inferred, static_cast<u8>(top->base), static_cast<i32>(top->offset)};
        for (size_t i = 0; i < callee_saved.size(); ++i) {
            const std::optional<Value>& slot = contents_[i == saved_lr ? link : static_cast<u32>(callee_saved[i])].slot;
            if (slot && slot->base == top->base && std::in_range<i16>(slot->offset - top->offset))
                rule.save(i, slot->offset - top->offset);
        }
        if (rule.saved[saved_lr] == 0 && contents_[link].value != Value{lr}) return std::nullopt;
        rule.has_frame_pointer = has_frame_record(rule);
        return rule;
    }

    /// The rule here, given that the path began where the stack pointer was the CFA.
    [[nodiscard]] std::optional<Rule> arrive() const {
        const auto is_on_stack = [this](u32 name) {
            return contents_[name].value && contents_[name].value->base == sp;
        };
        const Register base = is_on_stack(sp) ? sp : fp;
        const i64 size = is_on_stack(base) ? -contents_[base].value.value().offset : -1;
        if (size < 0 || !std::in_range<i32>(size)) return std::nullopt;
        Rule rule{Rule::Kind::inferred, base, static_cast<i32>(size)};
        for (const auto& [slot, stored] : stored_) {
            for (size_t i = 0; i < callee_saved.size(); ++i) {
                if (slot.base == sp && std::in_range<i16>(slot.offset) && rule.saved[i] == 0 &&
                    stored.value == Value{static_cast<u32>(callee_saved[i])})
                    rule.save(i, slot.offset);
            }
        }
        if (rule.saved[saved_lr] == 0 && contents_[lr].value != Value{lr}) return std::nullopt;
        rule.has_frame_pointer = has_frame_record(rule) && is_on_stack(fp);
        return rule;
    }

private:
    /// Either, or neither if it isn't known.
    struct Content {
        std::optional<Value> value;
        /// It is what the stack had there at the path's start.
        std::optional<Value> slot;
    };

    void move(bool loads, u32 name, std::optional<Value> slot) {
        const bool is_zero_register = name == sp;
        // Each branch copies these. The first few are the registers that a prologue saves.
        constexpr size_t most_stored = 64;
        if (!loads && slot && (stored_.size() < most_stored || stored_.contains(*slot)))
            stored_[*slot] = is_zero_register ? Content() : contents_[name];
        if (!loads || is_zero_register) return;
        const auto stored = slot ? stored_.find(*slot) : stored_.end();
        contents_[name] = stored != stored_.end() ? stored->second : Content{std::nullopt, slot};
    }

    std::array<Content, pc> contents_;
    std::map<Value, Content> stored_;
};

/// Takes the last path past an instruction, and adds the path of a branch. False where it doesn't go on.
bool advance(Word word, std::vector<Path>& paths) {
    Path& path = paths.back();
    const auto destination = word.calls() ? std::nullopt : word.destination(path.next);
    path.next = word.jumps() && destination ? *destination : path.next + Word::size;
    path.execute(word);
    constexpr size_t most_waiting = 256;
    if (word.branches() && destination && paths.size() < most_waiting) {
        Path taken = path;
        taken.next = *destination;
        paths.insert(paths.end() - 1, std::move(taken));
    }
    return !word.returns() && !word.traps() && (!word.jumps() || destination);
}

/// The register with the return address, if the instruction leaves the function. Stubs jump through x16 or x17.
std::optional<u32> link_of_exit(Word word) {
    if (word.returns()) return word.field(10, 2) != 0 ? u32{lr} : word.source();
    const bool is_stub = word.jumps() && !word.destination({}) && (word.source() == 16 || word.source() == 17);
    return is_stub ? std::optional(u32{lr}) : std::nullopt;
}

constexpr u64 longest_edge = 24 * Word::size;

/// Where the instructions begin that lead to `next` without a jump or a call.
LinkAddress start_of_run(const binary::ElfFile& file, LinkAddress next) {
    LinkAddress start = next;
    while (next - start < longest_edge && word_at(file, start - Word::size).goes_straight_on())
        start = start - Word::size;
    return start;
}

/// Follows the instructions up to the first that doesn't go straight on, and returns that.
Word run_on(const binary::ElfFile& file, Path& path) {
    Word word = word_at(file, path.next);
    for (const LinkAddress start = path.next; word.goes_straight_on() && path.next - start < 2 * longest_edge;
         word = word_at(file, path.next)) {
        path.execute(word);
        path.next = path.next + Word::size;
    }
    return word;
}

std::optional<Rule> infer_in_epilogue(const binary::ElfFile& file, LinkAddress next, const Rule& described) {
    Path path(next, false);
    const Word last = run_on(file, path);
    if (last.returns()) return path.finish(link_of_exit(last).value());
    if (!last.jumps() || described.saved[saved_lr] == 0) return std::nullopt;
    // A jump is a tail call if the frame is gone by then, and the return address fetched from its place in that.
    Path whole(start_of_run(file, next), false);
    const auto before = run_on(file, whole).jumps() ? whole.finish(lr) : std::nullopt;
    return before && before->saved[saved_lr] == described.saved[saved_lr] ? path.finish(lr) : std::nullopt;
}

}  // namespace

Word word_at(const binary::ElfFile& file, LinkAddress address) {
    const std::string bytes = address.value % Word::size == 0 ? file.read_segment(address, Word::size) : "";
    return {bytes.size() == Word::size ? ByteReader(bytes).read<u32>() : 0};
}

std::optional<Rule> infer_rule(const binary::ElfFile& file, LinkAddress next, bool after_call, LinkAddress end) {
    constexpr size_t most_instructions = 4000;
    std::set<LinkAddress> visited;
    std::vector<Path> paths;
    if (next != end) paths.emplace_back(next, after_call);
    while (!paths.empty() && visited.size() < most_instructions) {
        const Word word = visited.insert(paths.back().next).second ? word_at(file, paths.back().next) : Word();
        const auto link = link_of_exit(word);
        if (const auto rule = link ? paths.back().finish(*link) : std::nullopt) return rule;
        // A jump may lead to the next function, but nothing runs on into it.
        if (!advance(word, paths) || (paths.back().next == end && !word.jumps())) paths.pop_back();
    }
    return std::nullopt;
}

std::optional<Rule> infer_from_start(const binary::ElfFile& file, LinkAddress start, LinkAddress next,
                                     LinkAddress end) {
    constexpr u64 largest_function = 1 << 15;
    std::set<LinkAddress> visited;
    for (std::vector<Path> paths{Path(start, false)}; !paths.empty();) {
        const Path& path = paths.back();
        if (path.next == next) return path.arrive();
        const bool is_new =
            path.next - start < std::min(end - start, largest_function) && visited.insert(path.next).second;
        if (!is_new || !advance(word_at(file, path.next), paths)) paths.pop_back();
    }
    return std::nullopt;
}

std::optional<Rule> infer_at_edge(const binary::ElfFile& file, LinkAddress next, const Rule& described) {
    if (described.base != sp || described.offset != 0) {
        const auto rule = infer_in_epilogue(file, next, described);
        const bool differs = rule && (rule->base != described.base || rule->offset != described.offset ||
                                      rule->saves != described.saves);
        return differs ? rule : std::nullopt;
    }
    const auto rule = infer_from_start(file, start_of_run(file, next), next, next);
    return rule && rule->offset != 0 ? rule : std::nullopt;
}

}  // namespace kprof::unwind::aarch64
