#include "fuzz/targets.hpp"

#include "events/event_parser.hpp"
#include "formats/readers.hpp"
#include "formats/writers.hpp"
#include "fuzz/side_inputs.hpp"
#include "kernel/kallsyms.hpp"
#include "render/view.hpp"
#include "runtimes/jit_process.hpp"
#include "symbolize/late_naming.hpp"
#include "trace/chunk_decoder.hpp"
#include "trace/reader.hpp"
#include "unwind/unwinder.hpp"
#include "views/catalogue.hpp"

namespace kprof::fuzz {
namespace {

/// Whatever a reader accepts must be safe to show and to write.
void use(const Profile& profile) {
    constexpr size_t largest = 3000;
    if (std::none_of(profile.events.begin(), profile.events.end(), std::mem_fn(&Event::is_cost)) ||
        profile.stacks.size() + profile.frames.size() + profile.functions.size() + profile.samples.size() > largest)
        return;
    const analysis::FunctionNames names(profile);
    const auto show = [](OutputStream& out, const analysis::Selection& selection) {
        for (const views::Kind& kind : views::catalogue()) {
            views::Options options{.children = true, .call_graph = views::CallGraphOptions()};
            render::view_text(out, selection, kind.make(selection, options), {.width = 80});
            options.audience = views::Audience::programs;
            render::view_json(out, selection, kind.make(selection, options), {});
        }
        formats::write_folded(out, selection, formats::Count::weight);
        formats::write_trace(out, {&selection, 1});
    };
    for (const analysis::Query& query :
         {analysis::Query(), analysis::Query{.filter = {.exclude = {{.glob = "*1"}}, .hide = {{.glob = "*[2-5e]"}}}}})
        OutputStream::run([&](OutputStream& out) { show(out, analysis::select(names, query)); }, [](Bytes) {});
}

template <typename Reader>
std::function<void(Bytes)> reading(Reader read) {
    return [read](Bytes bytes) {
        // A machine that isn't there, so that no input leads to this one's files by its name.
        const formats::LoadOptions options{
            .files = {.search = {.debug_root = "/nonexistent"}, .roots = {"/nonexistent", "/nonexistent"}}};
        if (std::optional<Profile> profile = read(formats::Source{bytes, "input", options})) use(*profile);
    };
}

/// A whole file, or else unpacked chunks with a mark between them, which gets behind the checksums.
void read_trace(Bytes bytes) {
    constexpr Bytes mark = "<chunk>";
    if (trace::is_trace(bytes)) return use(trace::read(bytes, "input"));
    Profile profile;
    Tally tally(profile, {.runs = true});
    trace::ChunkDecoder decoder(profile, tally);
    while (!bytes.empty()) {
        const Bytes chunk = bytes.substr(0, bytes.find(mark));
        bytes.remove_prefix(std::min(bytes.size(), chunk.size() + mark.size()));
        try {
            decoder.decode(chunk);
        } catch (const Error&) {
            decoder.note_gap();
        }
    }
    use(profile);
}

void read_kallsyms(Bytes bytes) {
    const auto symbols = kernel::Kallsyms::parse(std::string(bytes));
    if (!symbols) return;
    for (const binary::SymbolTable& table : {symbols->core(), symbols->module("a")}) {
        for (const binary::Extent& extent : table.all()) {
            if (table.find(extent.start) == nullptr)
                throw std::logic_error("a symbol can't be found at its own address");
            static_cast<void>(symbols->find({extent.start + 1}));
        }
    }
}

void name_generated_code(Bytes bytes, bool is_jitdump) {
    runtimes::CodeNames names;
    const runtimes::Announce announce = [&names](runtimes::Announcement code) { names.add(std::move(code)); };
    runtimes::Jitdump dump;
    if (is_jitdump) dump.read(bytes.substr(dump.read(bytes.substr(0, bytes.size() / 2), announce)), announce);
    for (const u64 time : {5U, 50U}) {
        if (!is_jitdump) runtimes::read_map_lines(bytes, time - 5, time + 5, announce);
        for (const u64 address : {u64{0}, u64{0x1010}, ~u64{0}}) names.visit(address, time);
        announce({.after = time + 5, .by = time + 10, .starts_afresh = true});
    }
    names.advance_to(runtimes::never);
}

/// The input is registers and then a stack. Words with their top byte set are bent to point into libc or the stack.
void unwind_stack(Bytes bytes) {
    constexpr u64 code_start = 0x10000000;
    constexpr u64 stack_start = 0x7000000000;
    constexpr size_t register_bytes = size_t{17} * 8;
    static unwind::Module libc(1, {binary::ElfFile::open("/lib/x86_64-linux-gnu/libc.so.6"), nullptr});
    static unwind::Unwinder unwinder;
    if (bytes.size() < register_bytes || !libc.binary.code()) return;
    ByteWriter bent;
    for (ByteReader in(bytes); in.remaining() >= 8;) {
        const u64 word = in.read<u64>();
        bent.write(word >> 56 == 1   ? code_start + word % 0x200000
                   : word >> 56 == 2 ? stack_start + word % 0x1000
                                     : word);
    }
    unwind::CodeMap code;
    code.insert({{code_start}, {code_start + 0x1f0000}, code_start, &libc});
    code.insert({{code_start + 0x1f0000}, {code_start + 0x200000}});
    std::vector<unwind::Location> frames;
    unwinder.unwind({unwind::sampled_registers(), Bytes(bent.bytes()).substr(0, register_bytes), bytes.size() % 8 == 7,
                     Bytes(bent.bytes()).substr(register_bytes)},
                    code, frames);
}

}  // namespace

const std::map<std::string, std::function<void(Bytes)>>& targets() {
    using formats::Source;
    static const std::map<std::string, std::function<void(Bytes)>> all{
        {"trace", read_trace},
        {"perf", reading([](const Source& source) {
             return formats::is_perf_data(source.bytes) ? std::optional(formats::read_perf_data(source)) : std::nullopt;
         })},
        {"pprof", reading([](const Source& source) {
             return formats::is_gperftools(source.bytes) ? formats::read_gperftools(source)
                                                         : formats::read_pprof(source);
         })},
        {"perf_script", reading(formats::read_perf_script)},
        {"folded", reading(formats::read_folded)},
        {"compressed", reading(formats::parse)},
        {"gmon", reading(formats::read_gmon)},
        {"kallsyms", read_kallsyms},
        {"perf_map", [](Bytes bytes) { name_generated_code(bytes, false); }},
        {"jitdump", [](Bytes bytes) { name_generated_code(bytes, true); }},
        {"events",
         [](Bytes bytes) {
             events::parse_events(bytes, {"/nonexistent", "/nonexistent"});
         }},
        {"unwind", unwind_stack},
        {"symbol_cache", read_symbol_cache},
        {"python", read_python},
        {"elf", read_elf},
        {"names", read_linkers_name},
        {"config", read_gate_config},
        {"tracepoint", read_tracepoint},
    };
    return all;
}

}  // namespace kprof::fuzz
