#include "unwind/unwinder.hpp"

#include "collect/processes.hpp"
#include "collect/user_images.hpp"
#include "events/permissions.hpp"
#include "support/catch.hpp"
#include "support/helpers.hpp"
#include "support/raw_records.hpp"

namespace kprof::unwind {
namespace {

struct Comparison {
    size_t samples = 0;
    size_t whole_for_libunwind = 0;
    size_t different = 0;
};

Comparison compare_with_libunwind(const test::RawRecords& recorded) {
    Profile profile;
    Interner interner(profile);
    collect::LiveImageOpener opener("/proc");
    collect::UserImages images(interner, opener, profile.warnings);
    collect::Processes processes(profile, interner);
    Unwinder cached;
    Unwinder oracle(Unwinder::Method::libunwind_only);
    Comparison result;
    for (const Bytes raw : recorded.records) {
        const events::Record record = recorded.decoder.decode(raw);
        if (const auto* mapping = std::get_if<events::MapRecord>(&record))
            processes.map(mapping->task, images.range_for(*mapping, recorded.decoder.time(raw), {}));
        const auto* sample = std::get_if<events::SampleRecord>(&record);
        if (sample == nullptr) continue;
        const Snapshot snapshot{sampled_registers(), sample->registers, false, sample->stack};
        std::vector<Location> ours;
        std::vector<Location> theirs;
        const bool whole = !cached.unwind(snapshot, *processes.process(sample->task).code, ours).cut;
        ++result.samples;
        if (oracle.unwind(snapshot, *processes.process(sample->task).code, theirs).cut) continue;
        ++result.whole_for_libunwind;
        const auto same = [](const Location& a, const Location& b) {
            return a.address == b.address && a.stack_address == b.stack_address && a.stack_address != 0;
        };
        result.different += whole && std::equal(ours.begin(), ours.end(), theirs.begin(), theirs.end(), same) ? 0U : 1U;
    }
    return result;
}

}  // namespace

TEST_CASE("the cached rules agree with libunwind on the stacks of real programs") {
    if (sampled_registers() == 0 || events::try_access(events::Access::user_space) != 0) {
        WARN("skipped: this user can't sample, or kprof doesn't unwind this processor");
        return;
    }
    const std::vector<std::string> python{"/usr/bin/python3", test::test_file("programs/parse.py"), "6"};
    const std::vector<std::string> sqlite{"/usr/bin/sqlite3",
                                          ":memory:", ".read " + test::test_file("programs/join.sql")};
    for (const auto& command : {python, sqlite}) {
        const Comparison result = compare_with_libunwind(test::record_raw(command));
        CHECK(result.samples > 100);
        CHECK(result.whole_for_libunwind > result.samples * 9 / 10);
        CHECK(result.different == 0);
    }
}

TEST_CASE("a new mapping splits the one that it lands in") {
    CodeMap code;
    code.insert({{0x1000}, {0x5000}, 1});
    code.insert({{0x2000}, {0x3000}, 2});
    CHECK(code.find({0x1fff})->bias == 1);
    CHECK(code.find({0x2000})->bias == 2);
    CHECK(code.find({0x3000})->bias == 1);
    CHECK(code.find({0x5000}) == nullptr);
}

TEST_CASE("thousands of mappings read as a table of pages would, and a copy stays as it was") {
    constexpr u64 pages = 4000;
    std::mt19937_64 random(5);
    CodeMap code;
    std::vector<u64> owners(pages);
    std::vector<std::pair<CodeMap, std::vector<u64>>> moments;
    for (u64 owner = 1; owner <= 6000; ++owner) {
        const u64 start = random() % pages;
        const u64 end = std::min(start + 1 + random() % (owner % 1500 == 0 ? 2000 : 2), pages);
        code.insert({{start}, {end}, owner});
        std::fill(owners.begin() + static_cast<ptrdiff_t>(start), owners.begin() + static_cast<ptrdiff_t>(end), owner);
        if (owner % 500 == 0) moments.emplace_back(code, owners);
    }
    for (const auto& [then, expected] : moments) {
        std::vector<u64> found(pages);
        std::vector<u64> listed(pages);
        for (u64 page = 0; page < pages; ++page)
            found[page] = then.find({page}) != nullptr ? then.find({page})->bias : 0;
        for (const CodeRange& range : then.overlapping({{0}, {pages}})) {
            for (u64 page = range.start.value; page < range.end.value; ++page) listed[page] += range.bias;
        }
        CHECK(found == expected);
        CHECK(listed == expected);
    }
}

}  // namespace kprof::unwind
