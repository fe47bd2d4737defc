#include "collect/collector.hpp"

#include <linux/perf_event.h>

#include "base/text.hpp"

namespace kprof::collect {

using events::Role;
using Turn = WallClock::Change::Kind;

Collector::Collector(Profile& profile, Interner& interner, SampleSink& sink, ImageOpener& opener, KernelFrames& kernel,
                     CollectorOptions options)
    : profile_(profile),
      interner_(interner),
      opener_(opener),
      kernel_(kernel),
      options_(std::move(options)),
      images_(interner, opener, profile.warnings),
      processes_(profile, interner),
      generated_code_(profile, interner, sink, options_.places),
      python_(interner, options_.python_walker, options_.places.proc),
      stacks_(profile, interner, images_, kernel, options_.stacks),
      outlet_(sink),
      calls_(interner, kernel, outlet_),
      fields_(profile, interner, kernel),
      losses_(profile.losses),
      outside_(profile, interner, options_.in_pid_namespace) {
    if (options_.wants_python)
        stacks_.add_pass([this](const PendingSample& sample, StackDraft& draft) { python_.place(sample, draft); });
    if (options_.timing)
        timer_.emplace(*options_.timing->sites, std::bind_front(&Collector::frame_of, this), interner, outlet_,
                       options_.timing->unpaired);
    if (!options_.wall) return;
    wall_.emplace(interner, outlet_, *options_.wall);
    log_.emplace(profile, outlet_, options_.process_sources);
}

void Collector::begin_run(RunId run, const events::Decoder& decoder, std::vector<EventUse> uses, u64 epoch) {
    processes_.clear();
    decoder_ = decoder;
    uses_ = std::move(uses);
    for (const EventUse& use : uses_) {
        if (use.role == Role::off_cpu) wait_event_ = use.event;
    }
    outlet_.begin_run(run_ = run, epoch, profile_.events.size());
    earlier_waits_.clear();
}

void Collector::note_start(u64 time, u64 delay) {
    began_ = time;
    if (delay != 0) waits_.count_from(time + delay);
    if (wall_) wall_->begin_run(time + delay);
    if (log_) log_->begin_run(run_, time);
}

void Collector::process(std::span<const TimedRecord> records) {
    if (records.empty()) return;
    kernel_.refresh();
    generated_code_.next_round();
    batch_.expect(records.size());
    for (const TimedRecord& record : records) {
        // Another thread copied the records, so they are in another core's cache.
        if (&records.back() - &record >= 2) prefetch((&record)[2].bytes.substr(0, 512));
        if (record.bytes.empty() && !record.python.empty()) {
            python_.learn(record.python);
            continue;
        }
        apply(record.end_of_gap != 0 ? events::GapRecord{record.end_of_gap, record.is_gap_in_calls}
                                     : decoder_.decode(record.bytes),
              record.time, record.stack.get(), record.python);
    }
    flush_batch();
    generated_code_.next_round();
}

void Collector::apply(events::Record record, u64 time, const events::StackLoan* stack, Bytes python_walk) {
    python_walk_ = python_walk;
    now_ = time;
    loan_ = stack;
    latest_time_ = std::max(latest_time_, time);
    std::visit([this](auto& decoded) { this->handle(decoded); }, record);
}

void Collector::handle(events::SampleRecord& record) {
    outlet_.note_time(now_);
    const EventUse& use = uses_[record.event];
    if (use.role == Role::tracking || use.role == Role::switches) return;
    if (use.role == Role::off_cpu && !can_wait(record.task)) return;
    if (is_of_calls(use.role)) {
        if (options_.calls_of_known_tasks_only && !processes_.knows(record.task)) return;
        return use.role == Role::calls ? calls_.count(record, use.event, processes_.thread(record.task), now_)
                                       : note_hit(record);
    }
    if (!record.counters.empty()) groups_.take_differences(record, decoder_.layout(record.event).counts_by_thread);
    if (log_) log_->note_running(record.task.tid, now_);
    queue(std::move(record));
}

void Collector::note_hit(events::SampleRecord& record) {
    const std::vector<TimedCall>& ended = timer_.value().note(record, processes_.thread(record.task), now_);
    // In the kernel it is just after the breakpoint, or after the call.
    if (record.mode == events::Mode::kernel) record.ip = record.ip - 1;
    for (const TimedCall& call : ended) queue(record, call);
}

FrameId Collector::frame_of(const probes::TimedFunction& function, const events::SampleRecord& hit) {
    MappedImage* image = function.is_in_kernel ? nullptr : image_of(processes_.process(hit.task).code->find(hit.ip));
    const FrameId first = function.is_in_kernel                          ? kernel_.frame({function.address}, now_)
                          : image != nullptr && image->module != nullptr ? images_.frame(*image, function.address)
                                                                         : unknown_frame;
    // Without an address, or whatever was inlined at its start would seem to have been timed.
    return interner_.frame({.function = profile_.frames[first].function});
}

void Collector::queue(events::SampleRecord record, const std::optional<TimedCall>& call) {
    const EventUse& use = uses_[record.event];
    if (batch_.is_full()) flush_batch();
    PendingSample& pending = add_pending(record);
    pending.call = call;
    pending.loan = loan_;
    pending.python_walk = python_walk_;
    pending.may_have_python_walk = use.has_python_walks;
    pending.has_brief_copy = use.has_brief_copies;
    pending.lacks_registers = false;
    pending.has_skidded = use.is_of_user_space && record.mode == events::Mode::kernel;
    pending.has_left_kernel = use.is_of_kernel && record.mode == events::Mode::user;
    pending.is_precise = use.is_precise;
    pending.is_of_live_thread = use.feeds_wall && can_wait(record.task);
    pending.register_mask = options_.processor != Processor::other && !record.registers.empty() && !record.is_in_guest()
                                ? decoder_.layout(record.event).user_registers
                                : 0;
    pending.relies_on_chain = options_.relies_on_chains;
    pending.record = std::move(record);
    const std::optional<u64> cookie = pending.split_callchain(options_.stacks.byte_order);
    if (cookie && pending.register_mask == 0) deferred_.defer_last(*cookie);
}

PendingSample& Collector::add_pending(const events::SampleRecord& record) {
    const Process& process = processes_.process(record.task);
    if (process.inherits_generated_code && !process.jit) jit_of(record.task);
    PendingSample& pending = batch_.add();
    pending.time = now_;
    pending.thread = processes_.thread_on(record.task, record.cpu);
    pending.code = process.code;
    pending.jit = process.jit;
    pending.python = process.python;
    return pending;
}

bool Collector::can_wait(const events::Task& task) {
    // The idle task waits for nothing, and one that has exited is switched out for ever.
    return task.tid > 0 && !processes_.has_exited(task) &&
           !(options_.starts_with_own_shell && processes_.process(task).execs <= 1);
}

/// For a thread whose exit was not seen.
bool Collector::is_last_switch(StackId stack) const {
    for (int depth = 0; depth < 4; ++depth, stack = profile_.stacks[stack].caller) {
        if (profile_.function_of(profile_.leaf(stack)).name == "do_task_dead") return true;
    }
    return false;
}

void Collector::handle(const events::SwitchRecord& change) {
    const i32 tid = change.task.tid;
    if (log_) change.out ? log_->note_switch_out(tid, now_) : log_->note_running(tid, now_);
    if (const auto earlier = earlier_waits_.extract(tid); earlier && now_ < earlier.mapped()) {
        waits_.note_no_wait(tid, batch_.size());
        tell_wall(Turn::exits, change.task);
    }
    tell_wall(!change.out ? Turn::switches_in : change.preempted ? Turn::is_preempted : Turn::blocks, change.task);
    if (!change.out) return waits_.note_wake(tid, now_, batch_.size());
    // A task that was preempted is waiting for a CPU, not blocked.
    if (change.preempted || !can_wait(change.task)) return waits_.note_no_wait(tid, batch_.size());
    waits_.note_block(tid, now_, batch_.size(),
                      options_.samples_every_switch
                          ? std::optional(wait_without_stack(change.task, now_, CutReason::lost_sample))
                          : std::nullopt);
}

void Collector::handle(events::GapRecord gap) {
    if (gap.is_of_calls) return timer_ ? timer_->note_gap(gap.until) : void();
    waits_.note_gap(now_, gap.until, batch_.size());
    if (wall_) wall_->note({.position = batch_.size(), .time = now_, .end_of_gap = gap.until});
    if (log_) log_->note_gap(now_);
}

void Collector::tell_wall(Turn kind, const events::Task& task) {
    if (wall_ && can_wait(task)) wall_->note({kind, batch_.size(), now_, task, processes_.thread(task)});
}

StackedSample Collector::wait_without_stack(const events::Task& task, u64 time, CutReason reason) {
    return {{.event = wait_event_, .thread = processes_.thread(task), .stack = stacks_.only_cut(reason)}, time, reason};
}

void Collector::note_earlier_wait(const EarlierWait& wait) {
    flush_batch();
    StackedSample stacked = wait_without_stack(wait.task, now_ = began_, CutReason::earlier_wait);
    if (wait.instruction) {
        const std::string registers = unwind::registers_with(wait.stack_pointer, *wait.instruction);
        const events::SampleRecord record{
            .task = wait.task,
            .mode = events::Mode::user,
            .ip = *wait.instruction,
            .register_abi = wait.stack_pointer >> 32 == 0 ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64,
            .registers = registers,
            .stack = wait.stack,
            .stack_filled = wait.stack_filled};
        PendingSample& pending = add_pending(record);
        pending = {.record = record,
                   .time = wait.seen_at,
                   .thread = pending.thread,
                   .code = pending.code,
                   .jit = pending.jit,
                   .python = pending.python,
                   .register_mask = unwind::sampled_registers(),
                   .lacks_registers = true};
        pending.split_callchain(std::endian::native);
        if (pending.jit) generated_code_.refresh(*pending.jit);
        batch_.unwind();
        const StackBuilder::Result built = stacks_.build(pending, true);
        batch_.clear();
        stacked.sample.stack = built.stack;
        stacked.cut = built.cut;
        stacked.python = built.python;
    }
    for (const FrameId frame : wait.kernel_frames) stacked.sample.stack = interner_.stack(stacked.sample.stack, frame);
    earlier_waits_[wait.task.tid] = wait.seen_at;
    waits_.note_block(wait.task.tid, began_, 0, stacked);
    if (wall_) wall_->note({Turn::blocks, 0, began_, wait.task, stacked.sample.thread, stacked.sample.stack});
}

void Collector::handle(const events::MapRecord& mapping) {
    if (mapping.mode == events::Mode::kernel) {
        flush_batch();
        kernel_.note_mapping(mapping);
    } else if (outside_.hides(mapping.task)) {
        return;
    } else if (runtimes::Jitdump::has_such_a_name(mapping.path)) {
        jit_of(mapping.task).use_jitdump(opener_.open_jitdump(mapping));
    } else if (mapping.executable && (mapping.mode == events::Mode::user || mapping.mode == events::Mode::unknown)) {
        map_code(mapping);
    }
}

void Collector::map_code(const events::MapRecord& mapping) {
    const unwind::CodeRange range = images_.range_for(mapping, now_, processes_.ancestors(mapping.task.pid));
    Process& process = processes_.process(mapping.task);
    if (const runtimes::Runtime* runtime = runtimes::runtime_in(plain_path(mapping))) process.runtime = runtime;
    if (options_.wants_python && range.module != nullptr) look_for_python(*image_of(&range), mapping);
    const bool is_no_binary =
        range.module == nullptr && (!range.owner || image_of(&range)->description.build_id.empty());
    const auto moved =
        is_no_binary ? images_.moved_code(mapping, process.code->overlapping(range)) : std::vector<unwind::CodeRange>();
    processes_.map(mapping.task, range);
    for (const unwind::CodeRange& part : moved) processes_.map(mapping.task, part);
    if (process.jit || (is_no_binary && !mapping.path.starts_with("[v"))) jit_of(mapping.task);
}

void Collector::look_for_python(MappedImage& image, const events::MapRecord& mapping) {
    if (!std::exchange(image.is_searched_for_python, true))
        image.python = python::Interpreter::in(image.module->binary);
    // An extension may bring libpython into a program that has its own interpreter, where it lies unused.
    Process& process = processes_.process(mapping.task);
    if (!image.python || process.python) return;
    process.python = image.python;
    // Most of those that were there already never run.
    if (!mapping.synthetic) python_.expect(*image.python);
}

void Collector::handle(const events::CommRecord& comm) {
    // perf describes the idle task with such a record.
    if (comm.task.pid == 0 && !comm.exec) return;
    if (outside_.hides(comm.task)) return;
    processes_.rename(comm, now_);
    if (log_) log_->rename(comm, now_);
    if (!comm.exec) return;
    tell_wall(Turn::execs, comm.task);
    deferred_.give_up(comm.task.tid);
    options_.on_exec(comm.task.pid);
}

void Collector::handle(const events::ForkRecord& fork) {
    if (fork.task.pid == 0) return;
    processes_.fork(fork, now_);
    if (!fork.synthetic) {
        groups_.note_birth(fork.task);
        if (timer_ && fork.task.pid == fork.task.tid) timer_->note_birth(fork.task.pid);
        waits_.note_no_wait(fork.task.tid, batch_.size());
        tell_wall(Turn::is_born, fork.task);
        if (log_) log_->fork(fork, now_);
    }
    runtimes::Inheritance& inheritance = processes_.process(fork.task).inheritance;
    if (!inheritance.parent) return;
    // What the parent lists later may not be the child's, and one that has listed nothing need not be kept.
    generated_code_.refresh(*inheritance.parent);
    if (!inheritance.parent->describes_itself()) inheritance = runtimes::Inheritance(inheritance.parent->inheritance());
}

void Collector::handle(const events::ExitRecord& exit) {
    if (exit.task.pid == 0) return;
    tell_wall(Turn::exits, exit.task);
    if (log_) log_->exit(exit.task.tid, now_);
    processes_.exit(exit, now_);
    deferred_.give_up(exit.task.tid);
    waits_.note_no_wait(exit.task.tid, batch_.size());
    if (exit.task.pid == exit.task.tid) options_.on_exit(exit.task.pid, now_);
}

void Collector::handle(const events::KernelSymbolRecord& symbol) {
    flush_batch();
    kernel_.note_symbol(symbol);
}

runtimes::JitProcess& Collector::jit_of(const events::Task& task) {
    Process& process = processes_.process(task);
    if (!process.jit)
        process.jit = generated_code_.follow(task.pid, process.started, std::exchange(process.inheritance, {}));
    generated_code_.note_runtime(*process.jit, process.runtime);
    return *process.jit;
}

void Collector::flush_batch() {
    for (const PendingSample& pending : batch_.samples()) {
        if (pending.jit) generated_code_.refresh(*pending.jit);
    }
    batch_.unwind();
    size_t position = 0;
    for (PendingSample& pending : batch_.samples()) {
        catch_up(position++);
        batch_.prefetch(position);
        if (position < batch_.size()) StackBuilder::prefetch_frames(batch_.samples()[position]);
        dispatch(pending);
    }
    catch_up(position);
    batch_.clear();
}

void Collector::catch_up(size_t position) {
    waits_.catch_up(position);
    if (wall_) wall_->catch_up(position);
}

void Collector::dispatch(PendingSample& pending) {
    const events::SampleRecord& record = pending.record;
    const EventUse& use = uses_[record.event];
    if (pending.call) return dispatch_call(pending);
    const auto [stack, cut, ends_in_go, python] = stacks_.build(pending, use.expects_user_frames);
    Sample sample{.event = use.event,
                  .thread = pending.thread,
                  .cpu = record.cpu,
                  .stack = stack,
                  .weight = static_cast<double>(record.period)};
    if (!use.fields.empty()) sample.fields = fields_.read(use.fields, record.raw, pending.time);
    outside_.place(record, sample);
    StackedSample stacked{sample, pending.time, cut, record.task.pid == 0 && sample.thread == pending.thread, python};
    if (ends_in_go) outlet_.counts.stacks.note_go(pending.user_chain.size() > 1);
    late_samples_ += pending.has_left_kernel ? 1 : 0;
    outlet_.counts.stacks.skipped_callers += pending.skips_caller ? 1 : 0;
    if (cut == CutReason::generated_code && pending.jit && pending.jit->drops_frames)
        outlet_.counts.stacks.runtime = pending.jit->runtime;
    if (wall_ && pending.is_of_live_thread && use.feeds_wall) wall_->note_sample(record.task, stacked);
    if (wall_ && use.role == Role::off_cpu) wall_->offer_stack(record.task, stacked);
    if (use.role == Role::off_cpu) return waits_.offer_stack(record.task.tid, stacked, is_last_switch(stack));
    if (record.counters.empty()) return outlet_.deliver(stacked);
    for (const events::CounterValue& counter : record.counters) {
        const auto member = decoder_.event_with_id(counter.id);
        if (!member || counter.value == 0) continue;
        stacked.sample.event = uses_[*member].event;
        stacked.sample.weight = static_cast<double>(counter.value);
        outlet_.deliver(stacked);
    }
}

void Collector::dispatch_call(PendingSample& pending) {
    const CollectorOptions::Timing& timing = options_.timing.value();
    const StackBuilder::Result built =
        stacks_.build_call(pending, uses_[pending.record.event].role == Role::timed_stacks, timing.has_stacks);
    const TimedCall& call = pending.call.value();
    Sample sample{.event = timing.event,
                  .thread = pending.thread,
                  .cpu = pending.record.cpu,
                  .stack = built.stack,
                  .weight = static_cast<double>(call.duration)};
    outlet_.deliver({sample, call.start, built.cut});
    sample.event = timing.recursion;
    sample.weight = static_cast<double>(call.recursion);
    if (call.recursion != 0) outlet_.deliver_sum(sample, call.start);
}

void Collector::settle() {
    calls_.settle();
    generated_code_.settle(latest_time_);
    python_.settle(latest_time_);
    profile_.losses.python_frames = outlet_.counts.python.unnamed();
    constexpr u64 keep_for = 60 * second;
    if (latest_time_ <= std::max(keep_for, next_sweep_)) return;
    batch_.forget_modules(images_.forget_unused(latest_time_ - keep_for));
    next_sweep_ = latest_time_ + keep_for / 20;
}

void Collector::end_run(u64 time) {
    deferred_.give_up_all();
    flush_batch();
    generated_code_.next_round();
    waits_.end_run(time);
    if (timer_) timer_->end_run();
    if (wall_) time_by_threads_ = wall_->end_run(time);
    if (log_) log_->end_run(time);
    periods_begun_ = processes_.periods_begun();
    processes_.clear();
    settle();
}

void Collector::end_part(u64 time) {
    flush_batch();
    waits_.end_part(time);
    if (timer_) {
        std::vector<i32> pids;
        for (const events::Task& task : processes_.living()) pids.push_back(task.pid);
        std::sort(pids.begin(), pids.end());
        timer_->end_part(pids);
    }
    periods_begun_ = processes_.periods_begun();
    settle();
    generated_code_.end_part(time);
}

void Collector::begin_part(const Profile& last, u64 time) {
    interner_.start_afresh();
    images_.forget_frames();
    kernel_.forget_frames(time);
    generated_code_.forget_frames();
    python_.forget_frames();
    stacks_.forget_frames();
    processes_.forget_thread_ids();
    processes_.restart_periods();
    fields_.forget_objects();
    outside_.count_afresh();
    late_samples_ = 0;
    outlet_.counts = {};
    outlet_.begin_run(run_, time, profile_.events.size());
    Importer from_last(interner_, last);
    waits_.begin_part(from_last);
    if (timer_) timer_->begin_part(from_last);
}

void Collector::forget_ids() {
    stacks_.forget_stacks();
    processes_.forget_thread_ids();
}

void Collector::advise(Diagnostics& warnings) const {
    const CollectedCounts& counts = outlet_.counts;
    generated_code_.advise(counts.samples, warnings);
    outside_.advise(counts.samples, warnings);
    python_.advise(counts.python, counts.samples, warnings);
    if (waits_.had_gap() && profile_.has_event(EventKind::waiting))
        warnings.add(
            "records of switches were lost, and the waits around those moments are cut short or left out, so blocked "
            "time is a lower bound",
            profile_.losses.samples() != 0 ? "raise -m" : "");
    if (waits_.had_gap_in_earlier_part() && profile_.has_event(EventKind::waiting))
        warnings.add("records of switches were lost before this part, so any wait that has lasted since is left out");
    if (waits_.had_gap() && wall_)
        warnings.add(
            fmt::format("the elapsed time of those moments is under {}, and the CPU time of processes is not exact",
                        unrecorded_mark));
    if (losses_.only_in_totals() != 0 && std::ranges::any_of(profile_.events, &Event::is_time))
        warnings.add(fmt::format(
            "of the lost samples, only perf's closing sum tells of {}; on Linux 7.3 that also counts the periods that "
            "a late timer skipped, whose weight goes to a later sample",
            format_count(static_cast<double>(losses_.only_in_totals()))));
    if (late_samples_ * 100 > counts.samples)
        warnings.add(
            fmt::format("the interrupt for {} of the kernel came after its return to user space, so they are [unknown] "
                        "beneath their user frames",
                        count_of(static_cast<double>(late_samples_), "sample")));
    const double skipped = 100.0 * static_cast<double>(counts.stacks.skipped_callers) /
                           static_cast<double>(std::max<u64>(counts.samples, 1));
    if (skipped >= 1)
        warnings.add(fmt::format("{:.0f}% of these frame-pointer stacks lack the caller of their innermost "
                                 "user function, which had set up no frame",
                                 skipped),
                     "`kprof record` finds that caller");
}

}  // namespace kprof::collect
