#include <unistd.h>

#include <map>

#include "base/address_map.hpp"
#include "base/compression.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "support/catch.hpp"
#include "support/helpers.hpp"

namespace kprof {

using test::error_of;

TEST_CASE("the byte reader refuses to pass the end, even through an overflowing product") {
    ByteReader in("\x01\x02\x03", std::endian::big);
    CHECK(in.read<u16>() == 0x102);
    CHECK(!error_of([&] { in.read<u16>(); }).empty());
    CHECK(!error_of([&] { in.take(u64{1} << 61, 8); }).empty());
}

TEST_CASE("numbers are shown exactly") {
    CHECK(format_count(1234567) == "1,234,567");
    CHECK(format_count(-1000.5) == "-1,000.5");
    CHECK(format_number(0.1 + 0.2) == "0.3");
    CHECK(format_number(116044559690) == "116044559690");
}

TEST_CASE("a list of globs keeps a C++ name in one piece") {
    CHECK(split_list("f(int, char), map<a,b>::at,x*") ==
          std::vector<std::string>{"f(int, char)", "map<a,b>::at", "x*"});
    CHECK(split_list("f(my_operator),A::operator<,v<cooperator>::g,h") ==
          std::vector<std::string>{"f(my_operator)", "A::operator<", "v<cooperator>::g", "h"});
    CHECK(glob_match("[kernel]", "[kernel]"));
}

TEST_CASE("printable text has no control codes or stray bytes") {
    CHECK(printable("a\x1b[0m\n\xff\xc2\x9b") == "a [0m � ");
    CHECK(printable("你好") == "你好");
    CHECK(clip("你好世界", 5) == "你好…");
}

TEST_CASE("characters are as wide as a terminal makes them") {
    for (const auto& [text, width] :
         {std::pair("e\u0301", 1U), {"\u0e01\u0e34", 1U}, {"\u2614", 2U}, {"\uf900", 2U}, {"\U0001f700", 1U}})
        CHECK(display_width(text) == width);
}

TEST_CASE("text is decoded however it was saved") {
    std::string storage;
    CHECK(decode_text(Bytes("\xff\xfe\x61\0\xe9\0\n\0", 8), storage) == "aé\n");
    CHECK(decode_text("\xef\xbb\xbfx\ry\r", storage) == "x\ny\n");
}

TEST_CASE("gzip data that is cut short is refused") {
    const std::string packed = gzip(std::string(5000, 'x'));
    CHECK(decompress(packed + packed) == std::string(10000, 'x'));
    CHECK(contains(error_of([&] { decompress(packed.substr(0, packed.size() - 3)); }), "cut short"));
}

TEST_CASE("a path from elsewhere never opens a FIFO or a device") {
    const test::Scratch scratch;
    REQUIRE(mkfifo((scratch.path() + "/pipe").c_str(), 0600) == 0);
    CHECK(!open_regular(scratch.path() + "/pipe"));
    CHECK(!open_regular("/dev/zero"));
}

TEST_CASE("an address map tells apart addresses that differ only above 32 bits, while it grows") {
    AddressMap ids;
    std::map<u64, u32> expected;
    for (const u64 base : {u64{0}, u64{UINT32_MAX} - 1000, u64{2} << 32, UINT64_MAX - 1999}) {
        for (u64 address = base; address - base < 2000; ++address) {
            REQUIRE(ids.find(address) == nullptr);
            const auto id = static_cast<u32>(expected.size());
            REQUIRE(ids.add(address, id) == id);
            expected[address] = id;
        }
    }
    for (const auto& [address, id] : expected) {
        REQUIRE(ids.find(address) != nullptr);
        REQUIRE(*ids.find(address) == id);
    }
}

TEST_CASE("an output file appears whole or not at all") {
    const test::Scratch scratch;
    scratch.write("out", "before");
    OutputFile(scratch.path() + "/out").write("abandoned");
    CHECK(read_file(scratch.path() + "/out") == "before");
    CHECK(list_folder(scratch.path()) == std::vector<std::string>{"out"});
}

TEST_CASE("writing below a folder can't leave it") {
    const test::Scratch inside;
    const test::Scratch outside;
    write_below(inside.path(), "../../x/../escape", "text");
    CHECK(read_file(inside.path() + "/escape") == "text");
    REQUIRE(symlink(outside.path().c_str(), (inside.path() + "/link").c_str()) == 0);
    CHECK(!error_of([&] { write_below(inside.path(), "link/file", "text"); }).empty());
    CHECK(list_folder(outside.path()).empty());
}

}  // namespace kprof
