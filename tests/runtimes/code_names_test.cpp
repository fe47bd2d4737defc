#include "runtimes/code_names.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.hpp"
#include "runtimes/jitdump.hpp"
#include "runtimes/perf_map.hpp"
#include "support/catch.hpp"
#include "support/helpers.hpp"

namespace kprof::runtimes {
namespace {

void add_load(ByteWriter& out, u64 time, u64 start, const std::string& name) {
    out.write(u32{0});
    out.write(static_cast<u32>(56 + name.size() + 1));
    for (const u64 word : {time, u64{0}, start, start, u64{64}, u64{0}}) out.write(word);
    out.append({name.c_str(), name.size() + 1});
}

std::string dump_of_two_loads() {
    ByteWriter dump(std::endian::native);
    for (const u32 word : {0x4a695444U, 1U, 40U, 62U, 0U, 1U, 0U, 0U, 0U, 0U}) dump.write(word);
    add_load(dump, 10, 0x1000, "early");
    add_load(dump, 20, 0x1000, "late");
    return dump.bytes();
}

/// Samples and what a runtime wrote, in the order in which the recorder meets them.
class Story {
public:
    void sample(u64 address, u64 time) { sites_.push_back(names_.visit(address, time)); }
    void lines(Bytes text, u64 after, u64 by) { read_map_lines(text, after, by, announce); }
    void afresh(Bytes text, u64 after, u64 by) {
        announce({.after = after, .by = by, .starts_afresh = true});
        lines(text, after, by);
    }
    /// One word for each sample: its name, "?" if that is disputed, or "-".
    std::string outcome() {
        names_.advance_to(never);
        std::string words;
        for (const size_t index : sites_) {
            const CodeNames::Site& site = names_.sites()[index];
            words += (words.empty() ? "" : " ") + (site.name ? *site.name : site.disputed ? "?" : "-");
        }
        return words;
    }

    const Announce announce = [this](Announcement code) { names_.add(std::move(code)); };

private:
    CodeNames names_;
    std::vector<size_t> sites_;
};

}  // namespace

TEST_CASE("without times, an address that a perf map gives to two functions has no name") {
    Story story;
    story.lines("1000 40 first\n0x1020 0x40 second\n", 0, never);
    for (const u64 address : {0x1000U, 0x1030U, 0x1050U, 0x2000U}) story.sample(address, 5);
    CHECK(story.outcome() == "first ? second -");
}

TEST_CASE("a reused address is in doubt only between two writings of the map") {
    Story story;
    story.lines("1000 40 old\n", 0, 10);
    story.lines("2000 40 other\n", 10, 20);
    story.lines("1000 40 new\n", 20, 30);
    for (const u64 time : {5U, 15U, 25U, 35U}) story.sample(0x1010, time);
    CHECK(story.outcome() == "old old ? new");
}

TEST_CASE("a map that is written afresh confirms, contradicts and retires what the last one said") {
    Story story;
    const auto sample_all = [&story](u64 time) {
        for (const u64 address : {0x1000U, 0x2000U, 0x3000U, 0x4000U}) story.sample(address, time);
    };
    sample_all(5);
    story.lines("1000 40 same\n2000 40 old\n3000 40 gone\n", 0, 10);
    sample_all(15);
    // The recorder may catch the second writing half done.
    story.afresh("1000 40 same\n", 10, 20);
    story.sample(0x1000, 21);
    story.lines("2000 40 new\n", 20, 22);
    sample_all(25);
    CHECK(story.outcome() == "same old gone - same ? gone - same same new - -");
}

TEST_CASE("a jitdump tells by time which function had an address") {
    Story story;
    Jitdump reader;
    const std::string dump = dump_of_two_loads();
    reader.read(Bytes(dump).substr(reader.read(Bytes(dump).substr(0, 110), story.announce)), story.announce);
    story.lines("1000 40 early\n1000 40 late\n", 0, 40);
    for (const u64 time : {11U, 19U, 21U, 30U}) story.sample(0x1010, time);
    CHECK(story.outcome() == "early early late late");
}

TEST_CASE("a jitdump that is read late names only what it can place") {
    Story story;
    story.sample(0x1000, 5);
    story.sample(0x1010, 11);
    story.sample(0x1020, 12);
    story.sample(0x1020, 21);
    story.sample(0x1030, 22);
    Jitdump().read(dump_of_two_loads(), story.announce);
    CHECK(story.outcome() == "- early ? ? late");
}

TEST_CASE("a jitdump that is written only at exit still names nearly every sample at a reused address") {
    constexpr u64 turn = 150 * millisecond;
    CodeNames names;
    names.expect_times();
    std::vector<std::pair<size_t, std::string>> samples;
    for (u64 time = turn; time < 15 * turn; time += millisecond)
        samples.emplace_back(names.visit(0x1000, time), std::to_string(time / turn));
    for (u64 number = 1; number < 15; ++number)
        names.add({0x1000, 64, std::to_string(number), number * turn, number * turn});
    names.advance_to(never);
    size_t named = 0;
    for (const auto& [site, truth] : samples) {
        if (!names.sites()[site].name) continue;
        REQUIRE(*names.sites()[site].name == truth);
        ++named;
    }
    CHECK(named > samples.size() * 9 / 10);
}

TEST_CASE("a child gets no name that its parent listed only after the fork") {
    CodeNames names;
    names.add({0x1000, 64, "before", 0, second});
    names.add({0x2000, 64, "after", second, 3 * second});
    names.advance_to(never);
    CHECK(*names.name_since(0x1000, 2 * second) == "before");
    CHECK(names.name_since(0x2000, 2 * second) == nullptr);
}

TEST_CASE("a perf map that has only just been written is dated between its writing and its reading") {
    const test::Scratch folder;
    const u64 before = monotonic_time();
    folder.write("perf-7.map", "1000 40 fresh\n");
    // A stamp ahead of the clock stays recent however slow the machine is.
    const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {static_cast<time_t>(unix_time() / second + 60), 0}}};
    REQUIRE(utimensat(AT_FDCWD, (folder.path() + "/perf-7.map").c_str(), times.data(), 0) == 0);
    PerfMap map(std::make_shared<Descriptor>(open(folder.path().c_str(), O_PATH | O_CLOEXEC)), 7, geteuid(), 0, true);
    u64 written_by = 0;
    map.read([&](const Announcement& line) { written_by = line.by; });
    CHECK(written_by >= before);
    CHECK(written_by <= monotonic_time());
}

}  // namespace kprof::runtimes
