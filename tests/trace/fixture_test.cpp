#include "base/output_file.hpp"
#include "profile/fields.hpp"
#include "profile/interner.hpp"
#include "support/catch.hpp"
#include "support/helpers.hpp"
#include "trace/writer.hpp"

namespace kprof::trace {

// Not run by default. It makes the fixture of a new format version, with every kind of section; older ones never
// change.
TEST_CASE("write a fixture", "[.fixture]") {
    std::mt19937_64 random(1);
    Profile profile = test::random_profile(random, 24);
    profile.samples.front().count = 2.5;
    profile.events.push_back({.name = "blocked", .unit = "nanoseconds", .kind = EventKind::waiting});
    const Sample wait{.event = 3, .stack = profile.samples.front().stack, .time = 1000, .weight = 5e6};
    profile.losses.python_frames = 7;
    profile.losses.in_hardware = 8;
    profile.events.front().running_share = 0.375;
    Interner interner(profile);
    const ImageId script = interner.image({.name = "app.py", .path = "/app.py", .kind = ImageKind::python});
    const FrameId hosted = interner.frame({.function = interner.function(script, "Shop.sell", 10),
                                           .file = interner.source_file("/app.py"),
                                           .line = 12,
                                           .host = profile.leaf(wait.stack)});
    profile.samples.push_back({.stack = interner.stack(wait.stack, hosted), .weight = 1e6});
    const FrameId skid = interner.frame({.function = cut_function, .cut = CutReason::skid});
    profile.samples.push_back({.stack = interner.stack(interner.stack(wait.stack, skid), hosted), .weight = 1e6});
    profile.events.push_back({.name = "wall", .unit = "nanoseconds", .kind = EventKind::elapsed});
    profile.samples.push_back({.event = 4, .stack = wait.stack, .time = 500, .weight = 2e6});
    profile.runs.front().time_by_threads = {500'000, 1'000'000, 500'000};
    profile.runs.back().absence = Run::Absence::asleep;
    profile.processes = {{0, 11, 10, "cc", Arguments({"cc", "", "a b.c"}), 2000, 3500, 1200},
                         {0, 10, 1, "make", {}, 0, 9000, 300, true, true}};
    profile.events.insert(profile.events.end(), {Event::timed_calls(),
                                                 Event::unpaired_calls(),
                                                 {.name = "kmem:kmalloc", .unit = "count", .filter = "bytes > 9"},
                                                 Event::recursion_in_calls()});
    const ImageId program = interner.image(
        {.name = "[bpf]", .kind = ImageKind::bpf, .space = Space::kernel, .addressing = Addressing::start});
    const FunctionId filter = interner.function(program, "bpf_filter", 0);
    const StackId call = interner.stack(empty_stack, interner.frame({.function = filter, .address = 2}));
    profile.running_code = {{filter, {{2, "xor eax, eax"}, {2, "jz", 0}}}};
    const ImageId guest = interner.image({.name = std::string(guest_kernel_image_name),
                                          .path = "10",
                                          .kind = ImageKind::guest,
                                          .space = Space::kernel,
                                          .addressing = Addressing::runtime});
    const StackId in_guest = interner.stack(
        empty_stack, interner.frame({.function = interner.function(guest, "guests_own"), .address = 0x1010}));
    for (const double duration : {100, 300, 200})
        profile.samples.push_back({.event = 5, .stack = call, .weight = duration});
    profile.samples.push_back({.event = 8, .stack = call, .weight = 100});
    profile.samples.push_back({.event = 6, .stack = call, .weight = 1});
    for (const auto& [bytes, count, stack] : {std::tuple("64", 1.0, call), {"1000", 2.0, in_guest}}) {
        std::string fields;
        append_field(fields, "bytes", bytes);
        append_field(fields, "lock", "#1");
        profile.samples.push_back(
            {.event = 7, .stack = stack, .count = count, .weight = count, .fields = interner.field_set(fields)});
    }
    const std::string path =
        test::test_file(fmt::format("trace/fixtures/{}.{}-generated.kprof", major_version, minor_version));
    REQUIRE(!open_regular(path));
    OutputFile file(path);
    Writer writer(profile, [&file](Bytes chunk) { file.write(chunk); });
    for (const Sample& sample : profile.samples) writer.add(sample);
    writer.flush();
    const FrameId frame = profile.leaf(profile.samples.front().stack);
    profile.functions.push_back({profile.function_of(frame).image, "named_later", profile.function_of(frame).start});
    profile.frames[frame].function = static_cast<FunctionId>(profile.functions.size() - 1);
    writer.renamed(frame);
    writer.add(wait);
    writer.close();
    file.publish();
}

}  // namespace kprof::trace
