#include "events/tracepoint_fields.hpp"

#include "support/catch.hpp"

namespace kprof::events {

TEST_CASE("a tracepoint's fields are read by its format") {
    const std::vector<TracepointField> fields = parse_tracepoint_format(
        "name: made_up\nID: 7\nformat:\n"
        "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
        "\tfield:unsigned long call_site;\toffset:8;\tsize:8;\tsigned:0;\n"
        "\tfield:const void * buffer;\toffset:16;\tsize:8;\tsigned:0;\n"
        "\tfield:long result;\toffset:24;\tsize:8;\tsigned:1;\n"
        "\tfield:int node;\toffset:32;\tsize:4;\tsigned:1;\n"
        "\tfield:__data_loc char[] path;\toffset:36;\tsize:4;\tsigned:1;\n"
        "\tfield:char comm[4];\toffset:40;\tsize:4;\tsigned:1;\n"
        "\tfield:__u8 address[4];\toffset:44;\tsize:4;\tsigned:0;\n\n"
        "print fmt: \"%s\", __unknown_macro(REC->node)\n");
    ByteWriter raw(std::endian::native);
    for (const u64 word : {u64{7}, u64{0xffffffff81234567}, u64{0x7f00}, -u64{20000000}}) raw.write(word);
    for (const u32 word : {~u32{0}, u32{5 << 16 | 48}}) raw.write(word);
    raw.append(Bytes("bash\x7f\0\0\1/bin\0", 13));
    std::string all;
    for (const TracepointField& field : fields)
        all += field.name + '=' + field_as_text(field, raw.bytes(), [](RuntimeAddress) { return "name"; }) + ' ';
    CHECK(all == "call_site=name buffer=0x7f00 result=-20000000 node=-1 path=/bin comm=bash ");
}

}  // namespace kprof::events
