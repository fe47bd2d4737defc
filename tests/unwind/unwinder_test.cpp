#include "unwind/unwinder.hpp"

#include <fcntl.h>

#include "base/clock.hpp"
#include "collect/processes.hpp"
#include "collect/time_order.hpp"
#include "collect/user_images.hpp"
#include "events/event_set.hpp"
#include "events/permissions.hpp"
#include "events/sysfs_events.hpp"
#include "record/record_buffer.hpp"
#include "record/workload.hpp"
#include "support/catch.hpp"
#include "support/helpers.hpp"

namespace kprof::unwind {
namespace {

struct Recorded {
    events::Decoder decoder;
    std::vector<collect::TimedRecord> records;
};

Recorded record_raw(const std::vector<std::string>& command) {
    const record::OwnProcess state;
    const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
    const events::Plan plan = events::negotiate(
        {.events = {"cpu-clock"}, .frequency = 3000, .kernel = false, .user_registers = sampled_registers()});
    record::Descendants descendants("/proc");
    record::Workload workload(command, state, {.output = nowhere.get()}, descendants);
    events::EventSet events(plan, {.threads = {workload.pid()},
                                   .tracked_threads = {workload.pid()},
                                   .cpus = events::online_cpus({}),
                                   .start_on_exec = true});
    workload.release();
    record::RecordBuffer buffer;
    for (bool running = true; running; poll(nullptr, 0, 5)) {
        running = !workload.poll();
        events.drain({[&](Bytes bytes, events::Role ring) { return buffer.add(bytes, ring, events.decoder()); },
                      [&](events::StackLoan& loan) { buffer.recall(loan); }});
    }
    collect::TimeOrder order;
    for (collect::TimedRecord& record : buffer.take()) order.add(std::move(record));
    return {events.decoder(), order.release(~u64{0})};
}

struct Comparison {
    size_t samples = 0;
    size_t whole_for_libunwind = 0;
    size_t different = 0;
};

Comparison compare_with_libunwind(const Recorded& recorded) {
    Profile profile;
    Interner interner(profile);
    collect::LiveImageOpener opener("/proc");
    collect::UserImages images(interner, opener, profile.warnings);
    collect::Processes processes(profile, interner);
    Unwinder cached;
    Unwinder oracle(Unwinder::Method::libunwind_only);
    Comparison result;
    for (const collect::TimedRecord& raw : recorded.records) {
        const events::Record record = recorded.decoder.decode(raw.bytes);
        if (const auto* mapping = std::get_if<events::MapRecord>(&record))
            processes.map(mapping->task, images.range_for(*mapping, raw.time, {}));
        const auto* sample = std::get_if<events::SampleRecord>(&record);
        if (sample == nullptr) continue;
        const Snapshot snapshot{sampled_registers(), sample->registers, false,
                                raw.stack ? raw.stack->bytes() : Bytes()};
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
        const Comparison result = compare_with_libunwind(record_raw(command));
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

}  // namespace kprof::unwind
