#include "runtimes/jit_symbols.hpp"

#include "support/catch.hpp"

namespace kprof::runtimes {
namespace {

void add_load(ByteWriter& out, u64 time, u64 start, const std::string& name) {
    out.write(u32{0});
    out.write(static_cast<u32>(56 + name.size() + 1));
    for (const u64 word : {time, u64{0}, start, start, u64{64}, u64{0}}) out.write(word);
    out.append({name.c_str(), name.size() + 1});
}

}  // namespace

TEST_CASE("an address that a perf map gives to two functions has no name") {
    JitSymbols symbols;
    CHECK(symbols.add_perf_map("1000 40 first one\n0x1020 0x40 second\n2000 10 unfinish") == 37);
    CHECK(symbols.find(0x1000, 1, 9)->name == "first one");
    CHECK(symbols.find(0x1030, 1, 9) == nullptr);
    CHECK(symbols.find(0x2000, 1, 9) == nullptr);
}

TEST_CASE("a jitdump tells by time which function had an address") {
    ByteWriter dump(std::endian::native);
    for (const u32 word : {0x4a695444U, 1U, 40U, 62U, 0U, 1U, 0U, 0U, 0U, 0U}) dump.write(word);
    add_load(dump, 10, 0x1000, "early");
    add_load(dump, 20, 0x1000, "late");
    JitSymbols symbols;
    const size_t used = symbols.add_jitdump(Bytes(dump.bytes()).substr(0, 110));
    symbols.add_jitdump(Bytes(dump.bytes()).substr(used));
    CHECK(symbols.find(0x1010, 5, 5) == nullptr);
    CHECK(symbols.find(0x1010, 11, 19)->name == "early");
    CHECK(symbols.find(0x1010, 21, 30)->name == "late");
    CHECK(symbols.find(0x1010, 11, 30) == nullptr);
}

}  // namespace kprof::runtimes
