#include "collect/collector.hpp"

namespace kprof::collect {

using events::Role;

Collector::Collector(Profile& profile, Interner& interner, SampleSink& sink, ImageOpener& opener, KernelFrames& kernel,
                     CollectorOptions options)
    : profile_(profile),
      opener_(opener),
      kernel_(kernel),
      options_(std::move(options)),
      images_(interner, opener),
      processes_(profile, interner),
      generated_code_(profile, interner, sink, options_.places),
      stacks_(profile, interner, images_, kernel, options_.stacks),
      outlet_(sink),
      calls_(interner, kernel, outlet_),
      losses_(profile.losses) {}

void Collector::begin_run(RunId run, const events::Decoder& decoder, std::vector<EventUse> uses, u64 epoch) {
    processes_.clear();
    decoder_ = decoder;
    uses_ = std::move(uses);
    outlet_.begin_run(run, epoch, profile_.events.size());
}

void Collector::process(std::span<const TimedRecord> records) {
    if (records.empty()) return;
    kernel_.refresh();
    for (const TimedRecord& record : records) apply(decoder_.decode(record.bytes), record.time, record.stack.get());
    flush_batch();
}

void Collector::apply(events::Record record, u64 time, const events::StackLoan* stack) {
    now_ = time;
    loan_ = stack;
    latest_time_ = std::max(latest_time_, time);
    std::visit([this](auto& decoded) { this->handle(decoded); }, record);
}

void Collector::handle(events::SampleRecord& record) {
    outlet_.note_time(now_);
    const EventUse& use = uses_[record.event];
    if (use.role == Role::tracking) return;
    if (use.role == Role::calls) {
        if (!options_.calls_of_known_tasks_only || processes_.knows(record.task))
            calls_.count(record, use.event, processes_.thread(record.task), now_);
        return;
    }
    if (batch_.is_full()) flush_batch();
    const Process& process = processes_.process(record.task);
    // A forked child has its parent's generated code, but describes it under its own pid.
    const unwind::CodeRange* range =
        process.jit || record.mode != events::Mode::user ? nullptr : process.code->find(record.ip);
    if (range != nullptr && !range->owner) jit_of(record.task);
    PendingSample& pending = batch_.add();
    pending.loan = loan_;
    pending.time = now_;
    pending.thread = processes_.thread(record.task);
    pending.code = process.code;
    pending.jit = process.jit;
    pending.register_mask =
        options_.can_unwind && !record.registers.empty() ? decoder_.layout(record.event).user_registers : 0;
    pending.record = std::move(record);
}

void Collector::handle(const events::MapRecord& mapping) {
    if (mapping.mode == events::Mode::kernel) {
        flush_batch();
        kernel_.note_mapping(mapping);
    } else if (runtimes::GeneratedCode::is_jitdump(mapping.path)) {
        jit_of(mapping.task).use_jitdump(opener_.open_jitdump(mapping));
    } else if (mapping.executable && mapping.mode != events::Mode::other) {
        const unwind::CodeRange range = images_.range_for(mapping, now_, processes_.ancestors(mapping.task.pid));
        processes_.map(mapping.task, range);
        if (!range.owner) jit_of(mapping.task);
    }
}

void Collector::handle(const events::ExitRecord& exit) {
    processes_.exit(exit, now_);
    waits_.note_exit(exit.task, now_, batch_.size());
}

void Collector::handle(const events::KernelSymbolRecord& symbol) {
    flush_batch();
    kernel_.note_symbol(symbol);
}

runtimes::JitProcess& Collector::jit_of(const events::Task& task) {
    Process& process = processes_.process(task);
    if (!process.jit) process.jit = generated_code_.follow(task.pid, process.started);
    return *process.jit;
}

void Collector::flush_batch() {
    size_t position = 0;
    for (PendingSample& pending : batch_.unwind()) {
        waits_.catch_up(position++);
        if (pending.jit) generated_code_.refresh(*pending.jit);
        dispatch(pending);
    }
    waits_.catch_up(position);
    generated_code_.end_batch();
    batch_.clear();
}

void Collector::dispatch(PendingSample& pending) {
    const events::SampleRecord& record = pending.record;
    const EventUse& use = uses_[record.event];
    if (use.role == Role::off_cpu && !WaitPairer::can_wait(record.task)) return;
    const auto [stack, cut] = stacks_.build(pending, use.expects_user_frames);
    const Sample sample{.event = use.event,
                        .thread = pending.thread,
                        .cpu = record.cpu,
                        .stack = stack,
                        .weight = static_cast<double>(record.period)};
    const StackedSample stacked{sample, pending.time, cut};
    outlet_.counts.too_deep += cut && record.stack_filled ? 1 : 0;
    if (use.role == Role::off_cpu) return waits_.block(record.task.tid, stacked);
    if (record.counters.empty()) return outlet_.deliver(stacked);
    for (const events::CounterValue& counter : record.counters) {
        if (const auto member = decoder_.event_with_id(counter.id))
            groups_.share(stacked, uses_[*member].event, counter);
    }
}

void Collector::settle() {
    calls_.settle(latest_time_);
    generated_code_.settle();
    constexpr u64 keep_for = 60 * second;
    if (latest_time_ > keep_for) images_.forget_unused(latest_time_ - keep_for);
}

void Collector::end_run(u64 time) {
    flush_batch();
    waits_.end_run(time);
    processes_.clear();
    settle();
}

void Collector::finish() { generated_code_.advise(outlet_.counts.samples); }

}  // namespace kprof::collect
