#include <linux/perf_event.h>

#include "collect/script.hpp"
#include "events/permissions.hpp"
#include "support/catch.hpp"
#include "support/helpers.hpp"
#include "support/raw_records.hpp"

namespace kprof::collect {
namespace {

using FunctionPath = std::vector<std::pair<std::string, u64>>;

/// Passes each sample through `change`, and returns its functions, outermost first.
std::vector<FunctionPath> paths_of(const test::RawRecords& raw,
                                   const std::function<void(events::SampleRecord&)>& change) {
    Profile profile{.events = {{"clock"}}};
    Interner interner(profile);
    Tally tally(profile, {.times = true});
    LiveImageOpener opener("/proc");
    scripted::PlainKernel kernel(interner);
    Collector collector(profile, interner, tally, opener, kernel, {});
    collector.begin_run(0, raw.decoder, {{.is_precise = true}, {.role = events::Role::tracking}}, 0);
    for (const Bytes bytes : raw.records) {
        events::Record record = raw.decoder.decode(bytes);
        if (auto* sample = std::get_if<events::SampleRecord>(&record)) change(*sample);
        collector.apply(record, raw.decoder.time(bytes));
    }
    collector.end_run(0);
    std::vector<FunctionPath> paths;
    std::vector<FrameId> frames;
    for (const Sample& sample : profile.samples) {
        profile.unfold(sample.stack, frames);
        paths.emplace_back();
        for (const FrameId frame : frames)
            paths.back().emplace_back(profile.is_cut(frame) ? "[cut]" : profile.image_of(frame).name,
                                      profile.function_of(frame).start);
    }
    return paths;
}

}  // namespace

TEST_CASE("a precise sample whose thread has moved on keeps its function, and gets no caller that it lacks") {
    if (unwind::sampled_registers() == 0 || events::try_access(events::Access::user_space) != 0) {
        WARN("skipped: this user can't sample, or kprof doesn't unwind this processor");
        return;
    }
    const test::RawRecords raw =
        test::record_raw({"/usr/bin/sqlite3", ":memory:", ".read " + test::test_file("programs/join.sql")}, true);
    const std::vector<FunctionPath> truth = paths_of(raw, [](events::SampleRecord&) {});
    // As with IBS: the address, in the registers too, is an earlier one, and the rest is as the interrupt found it.
    std::deque<std::string> registers;
    std::optional<RuntimeAddress> earlier;
    const std::vector<FunctionPath> skidded = paths_of(raw, [&](events::SampleRecord& sample) {
        const RuntimeAddress own = sample.ip;
        sample.ip = std::exchange(earlier, own).value_or(own);
        const size_t place = 8 * (this_processor == Processor::aarch64 ? 32 : 8);
        sample.registers =
            registers.emplace_back(sample.registers).replace(place, 8, reinterpret_cast<const char*>(&sample.ip), 8);
    });
    REQUIRE(truth.size() > 100);
    REQUIRE(skidded.size() == truth.size());
    size_t marked = 0;
    for (size_t i = 1; i < truth.size(); ++i) {
        REQUIRE(skidded[i].back() == truth[i - 1].back());
        FunctionPath believed = skidded[i];
        const auto cut =
            std::find_if(believed.begin(), believed.end(), [](const auto& each) { return each.first == "[cut]"; });
        marked += cut != believed.end() ? 1U : 0U;
        believed.erase(cut, believed.end());
        REQUIRE(std::mismatch(believed.begin(), believed.end(), truth[i].begin(), truth[i].end()).first ==
                believed.end());
    }
    CHECK((marked > truth.size() / 10 && marked < truth.size() - 5));
}

}  // namespace kprof::collect
