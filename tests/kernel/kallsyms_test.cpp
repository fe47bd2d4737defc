#include "kernel/kallsyms.hpp"

#include <filesystem>

#include "base/text.hpp"
#include "kernel/identity.hpp"
#include "kernel/module_watcher.hpp"
#include "kernel/modules.hpp"
#include "kernel/slide.hpp"
#include "support/catch.hpp"
#include "support/helpers.hpp"

namespace kprof::kernel {
namespace {

constexpr const char* listing = R"(ffffffff81000000 T _text
ffffffff81000000 T startup_64
ffffffff81000ff0 T __pfx_vfs_read
ffffffff81001000 T vfs_read
ffffffff81001000 t a_local_alias_of_vfs_read
ffffffff81001800 d table_within_the_text
ffffffff81002000 t duplicate
ffffffff81003000 t duplicate
ffffffff81c00000 T entry_SYSCALL_64
ffffffff81c00100 T after_entry
ffffffff81e00000 T _etext
ffffffff82000000 D data
ffffffff83000000 T _sinittext
ffffffff83000000 T start_kernel
ffffffff83000400 T _einittext
ffffffffc0001000 t work	[a]
)";

}  // namespace

TEST_CASE("a kernel symbol ends at the next one, and never bridges to the modules") {
    const auto symbols = Kallsyms::parse(listing);
    REQUIRE(symbols);
    CHECK(symbols->core().find(0xffffffff81000010)->name == "startup_64");
    CHECK(symbols->core().find(0xffffffff81001fff)->name == "vfs_read");
    CHECK(symbols->core().find(0xffffffff81003001)->start == 0xffffffff81003000);
    CHECK(symbols->core().find(0xffffffff90000000) == nullptr);
    CHECK(symbols->module("a").find(0xffffffffc0001010)->name == "work");
}

TEST_CASE("a function outranks the array or section that starts with it") {
    const auto [edge, function] =
        GENERATE(table<std::string, std::string>({{"__x86_indirect_thunk_array", "__x86_indirect_thunk_rax"},
                                                  {"__x86_indirect_its_thunk_array", "__x86_indirect_its_thunk_rax"},
                                                  {"__static_call_text_start", "__SCT__tp_func_initcall_level"},
                                                  {"__softirqentry_text_start", "__do_softirq"},
                                                  {"__irqentry_text_start", "irq_entries_start"},
                                                  {"_sinittext", "early_idt_handler_array"}}));
    const auto symbols = Kallsyms::parse("ffffffff81000000 T _text\nffffffff81001000 T " + edge +
                                         "\nffffffff81001000 T " + function + "\nffffffff81002000 T _etext\n");
    CHECK(symbols->find({0xffffffff81001004})->name == function);
}

TEST_CASE("searching the text finds what the table of all symbols has") {
    const auto symbols = Kallsyms::parse(listing);
    CHECK(symbols->find({0xffffffff830003ff})->name == "start_kernel");
    for (const std::string_view line : split(listing, '\n')) {
        const u64 listed = parse_unsigned(line.substr(0, 16), 16).value();
        for (const u64 address : {listed - 1, listed, listed + 1}) {
            const binary::Extent expected =
                symbols->core().find(address) != nullptr ? *symbols->core().find(address) : binary::Extent();
            const binary::Extent found = symbols->find({address}).value_or(binary::Extent());
            CHECK(std::tie(found.name, found.start, found.size) ==
                  std::tie(expected.name, expected.start, expected.size));
        }
    }
}

TEST_CASE("a saved listing may be in any order and spacing") {
    const test::Scratch folder;
    folder.write("saved", "3000 t work [a]\r\n1010\tT\tlast\r\n\r\n2000 T _etext\r\n 1000 T _text ");
    const Kallsyms symbols = Kallsyms::load(folder.path() + "/saved");
    CHECK(symbols.find({0x1fff})->name == "last");
    CHECK(symbols.module("a").find(0x3000)->name == "work");
}

TEST_CASE("zeroed addresses are no symbols") {
    CHECK(!Kallsyms::parse("0000000000000000 T _text\n0000000000000000 T vfs_read\n"));
}

TEST_CASE("a hidden base is fitted only where stacks begin at an entry point") {
    const auto symbols = Kallsyms::parse(listing);
    const std::vector<u64> in_entry{0x8000080, 0x8000080, 0x8000090};
    CHECK(fit_to_entry_points(symbols->core(), in_entry) == 0xffffffff81c00000 - 0x8000000);
    const std::vector<u64> elsewhere{0x8001080};
    CHECK(!fit_to_entry_points(symbols->core(), elsewhere));
}

TEST_CASE("a hidden base is fitted on a kernel with FRED, and on AArch64 with its finer steps") {
    const auto fred = Kallsyms::parse(
        "ffffffff81000000 T _text\nffffffff81000080 T entry_SYSCALL_64\nffffffff81000200 T other\n"
        "ffffffff81002000 T asm_fred_entrypoint_user\nffffffff81002040 T asm_fred_exit_user\nffffffff81400000 T "
        "_etext\n");
    const std::vector<u64> through_fred{0x8002030};
    CHECK(fit_to_entry_points(fred->core(), through_fred) == 0xffffffff81000000 - 0x8000000);
    const auto arm = Kallsyms::parse(
        "ffff800008000000 T _text\nffff800008011400 t el0t_64_sync\nffff800008011590 t other\n"
        "ffff800008a41400 T el0t_64_sync_handler\nffff800008b00000 T _etext\n");
    const std::vector<u64> from_a_module{0x1'7ff5'158c};
    CHECK(fit_to_entry_points(arm->core(), from_a_module) == 0xffff800008010000 - 0x1'7ff5'0000);
}

TEST_CASE("without a build-id kernels are compared by their version strings") {
    const Identity recorded{"", "6.1.0", "#1 SMP Debian 6.1.1-1"};
    CHECK(recorded.compare({"ab", "6.1.0", "#1 SMP Debian 6.1.1-1"}) == Identity::Match::same_version_string);
    CHECK(recorded.compare({"ab", "6.1.0", "#2 SMP Debian 6.1.1-1"}) == Identity::Match::different);
    CHECK(recorded.debug_package() == "linux-image-6.1.0-dbg");
}

TEST_CASE("a module has one name however it is spelled") {
    CHECK(module_image_name("/lib/modules/6.1/dm-crypt.ko.xz") == "dm_crypt.ko");
    CHECK(module_image_name("[dm_crypt]") == "dm_crypt.ko");
}

TEST_CASE("a module that is first seen before its notes still gets its build-id") {
    const test::Scratch root;
    root.write("proc/modules", "late 4096 0 - Loading 0xffffffffc0000000\n");
    root.write("sys/module/late/notes/.note.Linux", "");
    ModuleWatcher watcher({root.path() + "/proc", root.path() + "/sys"});
    std::vector<ModuleLifetime> lifetimes;
    watcher.update(lifetimes);
    REQUIRE(lifetimes.size() == 1);
    CHECK(lifetimes[0].module.build_id.empty());

    root.write("sys/module/late/notes/.note.gnu.build-id",
               std::string("\4\0\0\0\4\0\0\0\3\0\0\0GNU\0\x12\x34\x56\x78", 20));
    watcher.poll();
    watcher.update(lifetimes);
    REQUIRE(lifetimes.size() == 1);
    CHECK(lifetimes[0].module.build_id == "12345678");
}

}  // namespace kprof::kernel
