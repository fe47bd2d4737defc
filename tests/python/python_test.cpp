#include "base/text.hpp"
#include "diff/python_files.hpp"
#include "python/line_tables.hpp"
#include "python/messages.hpp"
#include "python/scopes.hpp"
#include "support/catch.hpp"

namespace kprof::python {

TEST_CASE("a walk goes to the next sample on its CPU, or to none") {
    const auto sample = [](u32 cpu, i32 tid, u64 ip) {
        return events::SampleRecord{.task = {1, tid}, .cpu = cpu, .ip = {ip}};
    };
    const Message walk{{0x10}, {1, 2}, 3, "frames"};
    WalkPairer pairer;
    pairer.offer(walk);
    CHECK(pairer.take(sample(0, 2, 0x10)).empty());
    CHECK(pairer.take(sample(3, 2, 0x10)) == "frames");
    CHECK(pairer.take(sample(3, 2, 0x10)).empty());
    for (const auto& other : {sample(3, 9, 0x10), sample(3, 2, 0x11)}) {
        pairer.offer(walk);
        CHECK(pairer.take(other).empty());
        CHECK(pairer.take(sample(3, 2, 0x10)).empty());
    }
    pairer.offer(walk);
    pairer.note_loss();
    CHECK(pairer.take(sample(3, 2, 0x10)).empty());
}

TEST_CASE("names are qualified as later versions of Python do it") {
    const Scopes scopes(R"(class A(B,
        C):
    """def hidden():
class AlsoHidden: " \""" """
    @decorated(
        "#(")
    @again
    async def method(self, text='\'('):  # it's (
# at the margin
        def inner(): return [x for x in y]
        return \
lambda: 0
def after():
    global a, made
    def made(): pass
z = lambda: 0)");
    CHECK(scopes.qualify("A", 1) == "A");
    CHECK(scopes.qualify("method", 5) == "A.method");
    CHECK(scopes.qualify("inner", 10) == "A.method.<locals>.inner");
    CHECK(scopes.qualify("<listcomp>", 10) == "A.method.<locals>.inner.<locals>.<listcomp>");
    CHECK(scopes.qualify("<lambda>", 12) == "A.method.<locals>.<lambda>");
    CHECK(scopes.qualify("after", 13) == "after");
    CHECK(scopes.qualify("<lambda>", 16) == "<lambda>");
    CHECK(scopes.qualify("made", 15) == "made");
    CHECK(scopes.qualify("<module>", 1) == "<module>");
    CHECK(scopes.qualify("of_another_source", 10) == "of_another_source");
}

// A function with a loop, a handler and 300 blank lines. What is expected is from each version's dis.findlinestarts.
TEST_CASE("line tables are read as Python reads them") {
    struct Case {
        u8 minor;
        std::string table;
        std::vector<std::pair<i32, u32>> starts;
    };
    const std::vector<Case> cases{
        {8,
         "00010801027f007f002f040102ff08020e000801",
         {{0, 2}, {8, 3}, {10, 304}, {14, 305}, {16, 304}, {24, 306}, {46, 307}}},
        {10,
         "08010201007f007f042f020108ff12020401",
         {{0, 2}, {8, 3}, {10, 304}, {14, 305}, {16, 304}, {24, 306}, {42, 307}}},
        {11,
         "8000d80d0ef00070040517f000700405178801f0026f040917f55a09000d0e8861d80e0ff103010d11f400010d"
         "11f000010d11f000010d11f8e50f10880e880e880e90249024880ef8f8f8d80b0c8831",
         {{0, 1}, {2, 2}, {10, 3}, {12, 304}, {26, 305}, {28, 304}, {48, 306}, {78, 307}}},
        {14,
         "8000db0d0e8801f0026f040917f45a09000d0e8861d80e0ff603010d11f15d09000e0ff16209000c0df8f40300"
         "10118c0e9224880efa",
         {{0, 1}, {2, 2}, {12, 3}, {14, 304}, {26, 305}, {28, 304}, {42, 2}, {46, 307}, {52, 306}}},
    };
    for (const Case& each : cases) {
        for (const auto& [instruction, line] : each.starts)
            CHECK(line_of(from_hex(each.table), true, each.minor, 1, instruction) == line);
        CHECK(line_of(from_hex(each.table).substr(0, 4), false, each.minor, 1, 60) == 0);
    }
}

TEST_CASE("a Python file is paired with itself in another checkout, and not with a namesake") {
    const auto profile_with = [](std::initializer_list<std::string> paths) {
        Profile profile;
        for (const std::string& path : paths)
            profile.images.push_back({.name = "x.py", .path = path, .kind = ImageKind::python});
        return profile;
    };
    using Names = std::map<ImageId, std::string>;
    const Profile before = profile_with({"/old/x.py", "/old/a/x.py", "/lib/b/x.py"});
    const Profile after = profile_with({"/lib/b/x.py", "/new/a/x.py", "/new/x.py"});
    const auto names = diff::name_python_files({&before, &after});
    CHECK(names[0] == Names{{1, "x.py"}, {2, "a/x.py"}, {3, "b/x.py"}});
    CHECK(names[1] == Names{{1, "b/x.py"}, {2, "a/x.py"}, {3, "x.py"}});

    const Profile fewer = profile_with({"/new/a/x.py"});
    CHECK(diff::name_python_files({&before, &fewer})[1] == Names{{1, "a/x.py"}});
}

}  // namespace kprof::python
