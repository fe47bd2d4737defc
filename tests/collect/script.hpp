#pragma once

#include <linux/perf_event.h>

#include <deque>

#include "base/clock.hpp"
#include "collect/collector.hpp"

namespace kprof::collect::scripted {

using events::Mode;
using events::Role;
using Lines = std::vector<std::string>;

constexpr u64 start = 1000 * second;
constexpr auto user_mark = static_cast<u64>(PERF_CONTEXT_USER);
constexpr auto kernel_mark = static_cast<u64>(PERF_CONTEXT_KERNEL);
enum ScriptedEvent : size_t { clock, faults, switches, calls, runnable, wall };

inline CollectorOptions with_wall() {
    return {.samples_every_switch = true,
            .wall = {{runnable, wall}},
            .process_sources = {[](i32, u64 exec) { return Arguments({std::to_string((exec - start) / microsecond)}); },
                                [](i32) { return 1; }}};
}

/// No file can be read, so a frame is its image and its offset there.
class NoFiles : public ImageOpener {
public:
    OpenedImage open(const events::MapRecord&, u64, const std::vector<i32>&) override { return {}; }
    OpenedImage open_vdso(const events::MapRecord&) override { return {}; }
    Descriptor open_jitdump(const events::MapRecord&) override { return {}; }
};

class PlainKernel : public KernelFrames {
public:
    using KernelFrames::KernelFrames;
    FrameId frame(RuntimeAddress address, u64 /*time*/) override {
        return generated_frame(address).value_or(nameless_frame({.name = "k", .space = Space::kernel}, address.value));
    }
};

/// A collector that is fed by hand. Times are in microseconds from the start of the run.
class Script : private SampleSink {
public:
    explicit Script(CollectorOptions options = {})
        : collector_(profile, interner_, *this, files_, kernel_, std::move(options)) {
        events::Decoder decoder;
        for (const size_t event : {clock, faults, switches, calls}) {
            decoder.add_event({});
            decoder.add_id(100 + event, event);
        }
        collector_.begin_run(0, decoder,
                             {{.role = Role::sampling, .event = clock, .feeds_wall = true},
                              {Role::sampling, faults},
                              {Role::off_cpu, switches},
                              {Role::calls, calls}},
                             start);
        collector_.note_start(start, 0);
    }

    void at(u64 time, events::Record record) { collector_.apply(std::move(record), start + time * microsecond); }
    void exec(u64 time, i32 pid, const std::string& name) {
        at(time, events::CommRecord{{pid, pid}, name, true});
        map(time, pid, "/bin/" + name);
    }
    void map(u64 time, i32 pid, const std::string& path) {
        at(time, events::MapRecord{.task = {pid, pid}, .start = {0x1000}, .size = 0x1000, .path = path});
    }
    /// `chain` is the kernel's, innermost first, with its marks.
    void sample(u64 time, i32 pid, u64 address, size_t event = clock, const std::vector<u64>& chain = {}) {
        at(time, events::SampleRecord{.event = event,
                                      .task = {pid, pid},
                                      .mode = !chain.empty() && chain[0] == kernel_mark ? Mode::kernel : Mode::user,
                                      .ip = {address},
                                      .period = 7,
                                      .callchain = keep(chain)});
    }
    void call(u64 time, i32 pid, u64 callee, u64 return_address) {
        at(time, events::SampleRecord{.event = calls, .task = {pid, pid}, .raw = keep({0, callee, return_address})});
    }

    /// Ends the run, and spells out each sample as "EVENT COMMAND TIME WEIGHT STACK".
    Lines finish(u64 time = 0) {
        collector_.end_run(start + time * microsecond);
        collector_.advise(profile.warnings);
        Lines lines;
        std::vector<FrameId> frames;
        for (const Sample& sample : samples_) {
            lines.push_back(fmt::format("{} {} {} {}", profile.events[sample.event].name,
                                        profile.threads[sample.thread].comm, sample.time, sample.weight));
            profile.unfold(sample.stack, frames);
            for (const FrameId frame : frames) {
                const std::string& name = profile.function_of(frame).name;
                lines.back() += !name.empty() ? " " + name
                                              : fmt::format(" {}+{:x}", profile.image_of(frame).name,
                                                            profile.frames[frame].address);
            }
        }
        return lines;
    }
    [[nodiscard]] const std::vector<Sample>& samples() const { return samples_; }
    [[nodiscard]] const std::vector<u64>& time_by_threads() const { return collector_.time_by_threads(); }
    [[nodiscard]] const CollectedCounts& counts() const { return collector_.counts(); }

    Profile profile{.events = {{"clock"},
                               {"faults"},
                               {.name = "blocked", .kind = EventKind::waiting},
                               Event::counted_calls(),
                               {"runnable"},
                               {"wall"}}};

private:
    void add(const Sample& sample) override { samples_.push_back(sample); }
    Bytes keep(const std::vector<u64>& words) {
        ByteWriter out(std::endian::native);
        for (const u64 word : words) out.write(word);
        return kept_.emplace_back(out.bytes());
    }

    Interner interner_{profile};
    NoFiles files_;
    PlainKernel kernel_{interner_};
    Collector collector_;
    std::deque<std::string> kept_;
    std::vector<Sample> samples_;
};

}  // namespace kprof::collect::scripted
