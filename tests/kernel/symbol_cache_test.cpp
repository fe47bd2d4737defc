#include "kernel/symbol_cache.hpp"

#include <sys/stat.h>

#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/helpers.hpp"

namespace kprof::kernel {
namespace {

std::string listing_at(u64 text, std::string_view first_function = "startup") {
    return fmt::format(
        "0000000000000000 A fixed_percpu_data\n0000000000001000 A cpu_debug_store\n"
        "{:x} T _stext\n{:x} T _text\n{:x} t {}\n{:x} T vfs_read\n{:x} T _etext\n{:x} D jiffies\n"
        "ffffffffc0000000 t work\t[driver]\n",
        text, text, text + 0x40, first_function, text + 0x2000, text + 0x3000, text + 0x8000);
}

constexpr u64 first_boot = 0xffffffff9a200000;
constexpr u64 second_boot = 0xffffffffb3c00000;

}  // namespace

TEST_CASE("cached symbols hold no address, and serve the next boot") {
    const test::Scratch home;
    const SymbolCache cache(home.path() + "/cache/kprof", "abcd");
    cache.store(Kallsyms::parse(listing_at(first_boot)).value());
    const std::string content = read_file(home.path() + "/cache/kprof/abcd").value();
    CHECK(!contains(content, "9a20"));
    CHECK(!contains(content, "ffff"));
    CHECK(!contains(content, "driver"));

    const auto found = cache.load(listing_at(second_boot).substr(0, 170));
    REQUIRE(found);
    CHECK(found->base.value == second_boot);
    CHECK(found->symbols.find(found->symbols.base() + 0x2fff).value().name == "vfs_read");
    CHECK(!found->symbols.find(found->symbols.base() + 0x3000));
    CHECK(found->symbols.symbol_at(found->symbols.base() + 0x8000) == "jiffies");
}

TEST_CASE("cached symbols are not used if anything is amiss") {
    const test::Scratch home;
    const std::string folder = home.path() + "/kprof";
    const std::string head = listing_at(second_boot);
    const SymbolCache cache(folder, "abcd");
    cache.store(Kallsyms::parse(listing_at(first_boot)).value());
    REQUIRE(cache.load(head));

    CHECK(!cache.load(listing_at(second_boot, "reordered")));
    CHECK(!cache.load(""));
    CHECK(!SymbolCache(folder, "abce").load(head));
    for (const std::string& path : {folder, folder + "/abcd"}) {
        chmod(path.c_str(), 0704);
        CHECK(!cache.load(head));
        chmod(path.c_str(), 0700);
    }
    std::string content = read_file(folder + "/abcd").value();
    CHECK(!SymbolCache::decode(content.substr(0, content.size() - 30), head));
    content[content.find("jiffies")] = 'J';
    CHECK(!SymbolCache::decode(content, head.substr(0, 170)));
}

TEST_CASE("the cache keeps four kernels") {
    const test::Scratch home;
    for (const char* build_id : {"01", "02", "03", "04", "05", "06"})
        SymbolCache(home.path() + "/kprof", build_id).store(Kallsyms::parse(listing_at(first_boot)).value());
    CHECK(list_folder(home.path() + "/kprof") == std::vector<std::string>{"03", "04", "05", "06"});
}

}  // namespace kprof::kernel
