#include "collect/collector.hpp"

#include <linux/perf_event.h>

#include <atomic>
#include <future>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "events/traced_calls.hpp"

namespace kprof::collect {
namespace {

template <typename... Handlers>
struct Overloaded : Handlers... {
    using Handlers::operator()...;
};
template <typename... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

/// A thread is worth starting for this many samples; a batch only gets that large when unwinding has fallen behind.
constexpr size_t samples_per_thread = 1024;
constexpr size_t most_threads = 16;
constexpr size_t largest_batch = samples_per_thread * most_threads;

bool is_jitdump(std::string_view path) { return base_name(path).starts_with("jit-") && path.ends_with(".dump"); }

}  // namespace

Collector::Collector(Profile& profile, Interner& interner, SampleSink& sink, ImageOpener& opener, KernelFrames& kernel,
                     CollectorOptions options)
    : profile_(profile),
      interner_(interner),
      sink_(sink),
      opener_(opener),
      kernel_(kernel),
      options_(std::move(options)),
      images_(interner, opener),
      processes_(profile, interner),
      stacks_(profile, interner, images_, kernel, options_.stacks) {}

void Collector::begin_run(RunId run, const events::Decoder& decoder, std::vector<EventUse> uses, u64 epoch) {
    processes_.clear();
    run_ = run;
    decoder_ = decoder;
    uses_ = std::move(uses);
    epoch_ = epoch;
    counts_.weights.assign(profile_.events.size(), 0);
}

u64 Collector::since_epoch(u64 time) const { return time > epoch_ ? (time - epoch_) / microsecond : 0; }

void Collector::process(std::span<const TimedRecord> records) {
    if (records.empty()) return;
    kernel_.refresh();
    for (const TimedRecord& record : records) apply(decoder_.decode(record.bytes), record.time, record.stack.get());
    flush_pending();
}

void Collector::apply(events::Record record, u64 time, const events::StackLoan* stack) {
    latest_time_ = std::max(latest_time_, time);
    std::visit(Overloaded{
                   [](std::monostate) {},
                   [&](events::SampleRecord& sample) { queue(std::move(sample), time, stack); },
                   [&](const events::MapRecord& mapping) { map(mapping, time); },
                   [&](const events::CommRecord& comm) { processes_.rename(comm, time); },
                   [&](const events::ForkRecord& fork) { processes_.fork(fork, time); },
                   [&](const events::ExitRecord& exit) {
                       processes_.exit(exit, time);
                       // Like being preempted, it ends in no wait.
                       switches_.push_back({pending_count_, {exit.task, true, true}, time});
                   },
                   [&](const events::LostRecord& lost) {
                       (lost.is_total ? lost_in_totals_ : lost_in_records_) += lost.count;
                       profile_.losses.in_kernel = std::max(lost_in_totals_, lost_in_records_);
                   },
                   [&](events::ThrottleRecord) { ++profile_.losses.throttles; },
                   [&](const events::SwitchRecord& change) {
                       switches_.push_back({pending_count_, change, time});
                   },
                   [&](const events::KernelSymbolRecord& symbol) {
                       flush_pending();
                       kernel_.note_symbol(symbol);
                   },
               },
               record);
}

runtimes::JitProcess& Collector::jit_of(const events::Task& task) {
    Process& process = processes_.process(task);
    if (!process.jit) {
        const bool live = !options_.proc.empty();
        process.jit = std::make_shared<runtimes::JitProcess>(
            task.pid, options_.proc,
            live && process.started != 0 ? unix_time() - (monotonic_time() - process.started) : 0);
        if (!options_.perf_map_folder.empty()) process.jit->look_in(options_.perf_map_folder);
        jits_.push_back(process.jit);
    }
    return *process.jit;
}

void Collector::map(const events::MapRecord& mapping, u64 time) {
    if (mapping.mode == events::Mode::kernel) {
        flush_pending();
        kernel_.note_mapping(mapping);
    } else if (is_jitdump(mapping.path)) {
        jit_of(mapping.task).use_jitdump(opener_.open_jitdump(mapping));
    } else if (mapping.executable && mapping.mode != events::Mode::other) {
        const unwind::CodeRange range = images_.range_for(mapping, time, processes_.ancestors(mapping.task.pid));
        processes_.map(mapping.task, range);
        if (!range.image) jit_of(mapping.task);
    }
}

void Collector::count_call(const events::SampleRecord& record, u64 time) {
    if (options_.calls_of_known_tasks_only && !processes_.knows(record.task)) return;
    const events::TracedCall call = events::decode_call(record.raw);
    const StackId caller = interner_.stack(empty_stack, kernel_.frame(call.return_address - 1, time));
    ++calls_[pack(processes_.thread(record.task), interner_.stack(caller, kernel_.frame(call.callee, time)))];
}

void Collector::queue(events::SampleRecord&& record, u64 time, const events::StackLoan* stack) {
    if (epoch_ == 0) epoch_ = time;
    if (uses_[record.event].role == events::Role::calls) return count_call(record, time);
    if (pending_count_ == largest_batch) flush_pending();
    if (pending_count_ == pending_.size()) pending_.emplace_back();
    PendingSample& pending = pending_[pending_count_++];
    const Process& process = processes_.process(record.task);
    // A forked child has its parent's generated code, but describes it under its own pid.
    const unwind::CodeRange* range =
        process.jit || record.mode != events::Mode::user ? nullptr : process.code->find(record.ip);
    if (range != nullptr && !range->image) jit_of(record.task);
    pending.loan = stack;
    pending.time = time;
    pending.thread = processes_.thread(record.task);
    pending.code = process.code;
    pending.jit = process.jit;
    pending.user_frames.clear();
    pending.unwound = options_.can_unwind && !record.registers.empty();
    pending.record = std::move(record);
}

void Collector::unwind(PendingSample& pending, unwind::Unwinder& unwinder) const {
    events::SampleRecord& record = pending.record;
    const auto walk = [&](Bytes stack) {
        const unwind::Snapshot snapshot{decoder_.layout(record.event).user_registers, record.registers,
                                        record.register_abi == PERF_SAMPLE_REGS_ABI_32, stack};
        pending.user_frames.clear();
        pending.whole = unwinder.unwind(snapshot, *pending.code, pending.user_frames);
    };
    if (pending.loan == nullptr) return walk(record.stack);
    pending.loan->read(walk);
    record.stack_filled = pending.loan->is_filled();
}

void Collector::unwind_pending() {
    // Asking means reading a file.
    static const size_t cores = std::max(std::thread::hardware_concurrency(), 1U);
    const size_t threads = std::clamp<size_t>(pending_count_ / samples_per_thread, 1, std::min(most_threads, cores));
    while (unwinders_.size() < threads) unwinders_.emplace_back();
    std::atomic<size_t> next = 0;
    const auto work = [&](unwind::Unwinder& unwinder) {
        constexpr size_t stride = 64;
        for (size_t first = next.fetch_add(stride); first < pending_count_; first = next.fetch_add(stride)) {
            for (PendingSample& pending :
                 std::span(pending_).subspan(first, std::min(stride, pending_count_ - first))) {
                if (pending.unwound) unwind(pending, unwinder);
            }
        }
    };
    std::vector<std::future<void>> helpers;
    for (size_t i = 1; i < threads; ++i)
        helpers.push_back(std::async(std::launch::async, work, std::ref(unwinders_[i])));
    work(unwinders_.front());
    for (std::future<void>& helper : helpers) helper.get();
}

void Collector::flush_pending() {
    if (pending_count_ != 0) unwind_pending();
    std::vector<const runtimes::JitProcess*> refreshed;
    auto change = switches_.begin();
    for (size_t i = 0; i <= pending_count_; ++i) {
        for (; change != switches_.end() && change->position == i; ++change) switch_task(change->record, change->time);
        if (i == pending_count_) break;
        PendingSample& pending = pending_[i];
        if (pending.jit && std::find(refreshed.begin(), refreshed.end(), pending.jit.get()) == refreshed.end()) {
            pending.jit->read_descriptions();
            refreshed.push_back(pending.jit.get());
        }
        emit(pending);
        pending.code.reset();
        pending.jit.reset();
    }
    pending_count_ = 0;
    switches_.clear();
}

void Collector::emit(PendingSample& pending) {
    const events::SampleRecord& record = pending.record;
    const EventUse& use = uses_[record.event];
    if (use.role == events::Role::tracking || (use.role == events::Role::off_cpu && record.task.tid <= 0)) return;
    const auto [stack, cut] = stacks_.build(pending, use.expects_user_frames);
    Sample sample{use.event,
                  run_,
                  pending.thread,
                  record.cpu,
                  stack,
                  since_epoch(pending.time),
                  1,
                  static_cast<double>(record.period)};
    counts_.too_deep += cut && record.stack_filled ? 1 : 0;
    if (use.role == events::Role::off_cpu) {
        blocked_[record.task.tid] = {sample, pending.time, cut};
    } else if (record.counters.empty()) {
        deliver(sample, cut);
    }
    // A group's leader samples for all its members, each weighted by how far its counter has moved.
    for (const events::CounterValue& counter : record.counters) {
        const u64 previous = std::exchange(counter_values_[counter.id], counter.value);
        const auto member = decoder_.event_with_id(counter.id);
        if (!member || counter.value <= previous) continue;
        sample.event = uses_[*member].event;
        sample.weight = static_cast<double>(counter.value - previous);
        deliver(sample, cut);
    }
}

void Collector::deliver(const Sample& sample, bool cut) {
    ++counts_.samples;
    counts_.cut += cut ? 1 : 0;
    counts_.weights[sample.event] += sample.weight;
    sink_.add(sample);
}

void Collector::switch_task(const events::SwitchRecord& record, u64 time) {
    const auto blocked = blocked_.find(record.task.tid);
    if (blocked == blocked_.end() || (record.out && !record.preempted)) return;
    // A task that was preempted is waiting for a CPU, not blocked.
    if (!record.out && time > blocked->second.since) {
        blocked->second.sample.weight = static_cast<double>(time - blocked->second.since);
        deliver(blocked->second.sample, blocked->second.cut);
    }
    blocked_.erase(blocked);
}

void Collector::settle() {
    for (const auto& [key, count] : calls_) {
        const auto calls = static_cast<double>(count);
        sink_.add({call_event, run_, static_cast<ThreadId>(key >> 32), no_cpu, static_cast<StackId>(key),
                   since_epoch(latest_time_), calls, calls});
    }
    calls_.clear();
    std::erase_if(jits_, [this](const std::shared_ptr<runtimes::JitProcess>& jit) {
        jit->settle(profile_, interner_, sink_);
        if (jit.use_count() > 1) return false;
        const auto [undescribed, ambiguous] = jit->unnamed_samples(profile_);
        unnamed_jit_samples_.first += undescribed;
        unnamed_jit_samples_.second += ambiguous;
        return true;
    });
    constexpr u64 keep_for = 60 * second;
    if (latest_time_ > keep_for) images_.forget_unused(latest_time_ - keep_for);
}

void Collector::end_run(u64 time) {
    flush_pending();
    while (!blocked_.empty()) switch_task({.task = {.tid = blocked_.begin()->first}}, time);
    processes_.clear();
    settle();
}

void Collector::finish() {
    const auto percent = [this](u64 samples) {
        return 100.0 * static_cast<double>(samples) / static_cast<double>(std::max<u64>(counts_.samples, 1));
    };
    const auto [undescribed, ambiguous] = unnamed_jit_samples_;
    if (percent(undescribed) >= 5) {
        profile_.warn(fmt::format(
            "{:.0f}% of samples are in generated code without names; run node with --perf-basic-prof, java with "
            "-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or .NET with "
            "DOTNET_PerfMapEnabled=1",
            percent(undescribed)));
    }
    if (percent(ambiguous) >= 1) {
        profile_.warn(fmt::format(
            "{:.0f}% of samples are at addresses that a runtime used for more than one function, and have no name; "
            "a jitdump file (node --perf-prof) tells them apart",
            percent(ambiguous)));
    }
}

}  // namespace kprof::collect
