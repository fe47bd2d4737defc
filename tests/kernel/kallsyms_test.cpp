#include "kernel/kallsyms.hpp"

#include "kernel/identity.hpp"
#include "kernel/modules.hpp"
#include "kernel/slide.hpp"
#include "support/catch.hpp"

namespace kprof::kernel {
namespace {

constexpr const char* listing = R"(ffffffff81000000 T _text
ffffffff81000000 T startup_64
ffffffff81000ff0 T __pfx_vfs_read
ffffffff81001000 T vfs_read
ffffffff81002000 t duplicate
ffffffff81003000 t duplicate
ffffffff81c00000 T entry_SYSCALL_64
ffffffff81c00100 T after_entry
ffffffff81e00000 T _etext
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

}  // namespace kprof::kernel
