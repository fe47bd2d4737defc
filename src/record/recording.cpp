#include "record/recording.hpp"

#include <fmt/ranges.h>
#include <linux/perf_event.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.hpp"
#include "base/procfs.hpp"
#include "base/text.hpp"
#include "events/permissions.hpp"
#include "probes/cost.hpp"
#include "probes/matching.hpp"
#include "record/blocked_threads.hpp"
#include "record/named_programs.hpp"
#include "record/process_scan.hpp"
#include "record/target.hpp"

namespace kprof::record {
namespace {

using events::Role;

/// With the time that a record spends in the ring, this stays under the second that a crash may cost.
constexpr u64 flush_interval = 700 * millisecond;
/// A record is stamped a moment before it appears in its ring.
constexpr u64 ordering_margin = 2 * millisecond;
constexpr u64 end_of_time = ~u64{0};

std::unique_ptr<python::Walker> make_walker(const Setup& setup) {
    const auto can_tap = [&setup](const events::EventSpec& spec) { return setup.plan.can_tap(spec); };
    if (!setup.options.python || std::none_of(setup.plan.events.begin(), setup.plan.events.end(), can_tap))
        return nullptr;
    return std::make_unique<python::Walker>();
}

}  // namespace

Recording::Recording(const Setup& setup, Profile& profile, SampleSink& sink)
    : setup_(setup),
      walker_(make_walker(setup)),
      arguments_(setup.processes_folder()),
      profile_(profile),
      sink_(sink),
      opener_(setup.processes_folder()),
      kernel_(profile_, interner_, setup.options.roots, setup.kernel_names),
      hot_code_(profile_, kernel_, setup.options.roots.proc),
      unsampled_(setup.processes_folder()),
      collector_(profile_, interner_, *this, opener_, kernel_, collector_options()) {
    if (std::any_of(setup.plan.events.begin(), setup.plan.events.end(), events::takes_counter))
        scaler_.emplace(profile_.events, std::bind_front(&Recording::deliver, this));
    if (!setup.timed.sites.empty()) set_probes();
    if (setup.plan.samples_kernel()) kernel_.read_ahead();
    if (walker_ && !walker_->obstacle()) {
        buffer_.expects_python = true;
        profile_.origins.front().facts["python"] = "bpf";
        if (may_start_python(setup.options)) walker_->load();
    }
    flush();
    thread_ = std::thread(&Recording::work, this);
}

Recording::~Recording() {
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_all();
    thread_.join();
}

void Recording::set_probes() {
    const std::string cost = probes::measure_cost(setup_.timed, setup_.plan, setup_.options.roots);
    if (cost.empty()) profile_.warnings.add("the cost of the probes could not be measured");
    profile_.origins.front().facts["probe_cost"] = cost;
    profile_.warnings.add(probes_.emplace(setup_.timed, setup_.options.roots).warnings());
}

/// On a CPU that they share, the other thread's work would be in the time of the calls that it holds up.
void Recording::let_calls_go_first(bool go_first) {
    constexpr int lowest_priority = 19;
    if (probes_ && std::exchange(calls_go_first_, go_first) != go_first)
        setpriority(PRIO_PROCESS, static_cast<id_t>(other_thread_),
                    go_first ? lowest_priority : getpriority(PRIO_PROCESS, 0));
}

void Recording::connect(const events::EventSet& events) {
    if (setup_.options.scope.is_per_cpu()) own_threads_ = threads_of(setup_.options.roots.proc, getpid());
    if (probes_) {
        probes_->connect(events);
        post({.action = [this] { kernel_.finish_reading(); }});
        wait();
        let_calls_go_first(true);
    }
    const auto counts = [](const events::EventSpec& spec) { return spec.role == Role::calls; };
    if (std::none_of(setup_.plan.events.begin(), setup_.plan.events.end(), counts)) return;
    // Here and now, since ftrace's trampoline lasts no longer than these events.
    if (auto listing = kernel::KallsymsReader(setup_.options.roots.proc).take())
        post({.action = [this, symbols = std::move(*listing)] { kernel_.add_trampolines(symbols); }});
}

collect::CollectorOptions Recording::collector_options() {
    const Scope& scope = setup_.options.scope;
    collect::CollectorOptions options{.stacks = {.longest_chain = setup_.plan.longest_chain},
                                      .places = {.proc = setup_.processes_folder()},
                                      .calls_of_known_tasks_only = !scope.is_per_cpu(),
                                      .relies_on_chains = setup_.plan.call_graph == events::CallGraph::frame_pointers,
                                      .in_pid_namespace = is_in_pid_namespace(setup_.options.roots.proc),
                                      .samples_every_switch = scope.cpus.empty() && scope.cgroup.empty(),
                                      .starts_with_own_shell = setup_.options.command_is_own_shell,
                                      .wants_python = setup_.options.python,
                                      .python_walker = walker()};
    const auto event_of = [this](EventKind kind) {
        const auto is_it = [kind](const Event& event) { return event.kind == kind; };
        return static_cast<EventId>(std::find_if(profile_.events.begin(), profile_.events.end(), is_it) -
                                    profile_.events.begin());
    };
    if (profile_.times_calls())
        options.timing = {&setup_.timed, event_of(EventKind::timed), event_of(EventKind::unpaired),
                          event_of(EventKind::recursion), setup_.plan.call_graph != events::CallGraph::none};
    if (setup_.plan.timer_for_wall) {
        // They are the profile's last two.
        const auto wall = static_cast<EventId>(profile_.events.size() - 1);
        options.wall = {.runnable = wall - 1, .wall = wall};
        options.process_sources.arguments = [this](i32 pid, u64 exec_time) {
            return setup_.options.request.wall ? arguments_.of(pid, exec_time) : Arguments();
        };
        options.process_sources.parent = [this, &scope](i32 pid) {
            if (scope.is_command() && !setup_.options.command_is_own_shell) return getpid();
            const ProcessStatus status(fmt::format("{}/{}", setup_.processes_folder(), pid));
            return static_cast<i32>(status.number("PPid").value_or(~u64{0}));
        };
    }
    if (scope.is_per_cpu() || !scope.tids.empty()) return options;
    options.on_exit = [this](i32 pid, u64 time) { unsampled_.note_exit(pid, time); };
    options.on_exec = [this](i32 pid) { unsampled_.note_exec(pid); };
    return options;
}

u64 Recording::start_clock() {
    if (epoch_ == 0) {
        epoch_ = monotonic_time();
        unix_epoch_ = unix_time();
    }
    return unix_epoch_;
}

std::vector<collect::EventUse> Recording::event_uses() const {
    // The profile has the plan's events in order, but for the last ones, which have no samples of their own.
    std::vector<collect::EventUse> uses;
    EventId waits = 0;
    for (const events::EventSpec& spec : setup_.plan.events) {
        if (spec.role == Role::off_cpu && !spec.is_brief) waits = static_cast<EventId>(uses.size());
        uses.push_back({.role = spec.role,
                        .event = spec.is_brief ? waits : static_cast<EventId>(uses.size()),
                        .expects_user_frames = setup_.plan.call_graph != events::CallGraph::none,
                        .has_python_walks = setup_.plan.can_tap(spec),
                        .has_brief_copies = spec.is_brief,
                        .feeds_wall = uses.size() == setup_.plan.timer_for_wall,
                        .fields = spec.fields,
                        .is_of_user_space = !spec.kernel,
                        .is_of_kernel = !spec.user,
                        .is_precise = spec.precision != 0});
    }
    return uses;
}

void Recording::begin_run(const events::EventSet& events, const Run& run, u64 began,
                          std::function<std::vector<i32>()> existing) {
    losses_before_run_ = buffer_.losses();
    horizon_ = monotonic_time() - ordering_margin;
    post({.action = [this, decoder = events.decoder(), run, existing = std::move(existing), began,
                     threads = events.target().threads, own_threads = own_threads_,
                     stack_bytes = events.stack_bytes()] {
        if (stack_bytes != 0 && stack_bytes < stack_bytes_)
            profile_.warnings.add(
                fmt::format("the locked-memory limit leaves so little room that only {} bytes of each stack are copied",
                            stack_bytes_ = stack_bytes),
                events::locked_memory_remedy());
        const bool may_be_blocked = setup_.options.scope.attaches() && profile_.has_event(EventKind::waiting);
        const std::vector<collect::EarlierWait> waits =
            look_at_blocked(setup_.options.roots.proc, may_be_blocked ? threads : std::vector<i32>(),
                            setup_.options.request.stack_bytes, kernel_);
        profile_.runs.push_back(run);
        losses_of_earlier_runs_ = profile_.losses;
        collector_.begin_run(static_cast<RunId>(profile_.runs.size() - 1), decoder, event_uses(), epoch_);
        collector_.note_start(began, setup_.options.delay);
        existing_ = existing;
        if (setup_.options.scope.tids.empty() && setup_.options.scope.attaches()) {
            constexpr size_t most_listed = 64;
            const std::vector<i32> children = unsampled_.add_children_of(existing_(), began);
            if (may_be_blocked && !children.empty())
                profile_.warnings.add(
                    "the children that were there already are not recorded, so their waits are missing",
                    fmt::format("add them to -p: {}{}",
                                fmt::join(std::span(children).first(std::min(children.size(), most_listed)), ","),
                                children.size() > most_listed ? ",…" : ""));
        }
        describe_existing();
        // The one that reads kallsyms may be gone by now.
        for (const i32 tid : own_threads)
            collector_.apply(events::ForkRecord{{getpid(), tid}, {getpid(), getpid()}, true}, began);
        for (const collect::EarlierWait& wait : waits) collector_.note_earlier_wait(wait);
    }});
}

void Recording::end_delay() {
    post({.action = [this] { unsampled_.restart(); }});
}

void Recording::note_stop(bool has_sampled) {
    post({.action = [this, has_sampled] {
        if (!has_sampled) unsampled_.restart();
        unsampled_.stop();
    }});
}

void Recording::describe_existing() {
    const auto apply = [this](events::Record record) { collector_.apply(std::move(record), monotonic_time()); };
    for (const i32 pid : existing_()) {
        if (!describe_process(setup_.options.roots.proc, pid, apply))
            profile_.warnings.add("the mappings of other users' processes can't be read, so their code is [unknown]",
                                  "run kprof with sudo");
    }
}

void Recording::resume(const events::EventSet& events, u64 from) {
    const bool tracks_cpus = setup_.options.scope.is_per_cpu();
    if (tracks_cpus) buffer_.end_ring(Role::switches, true, from, monotonic_time());
    if (probes_) {
        probes_->connect(events);
        buffer_.end_ring(Role::timing, true, from, monotonic_time());
    }
    post({.action = [this, tracks_cpus, decoder = events.decoder()] {
        collector_.learn_ids(decoder);
        if (tracks_cpus) describe_existing();
        if (profile_.counts_calls())
            profile_.warnings.add("a CPU came online, and the calls of its first moments were not counted");
    }});
}

void Recording::note_if_exec(Bytes record, const events::Decoder& decoder) {
    if (decoder.header(record).type != PERF_RECORD_COMM) return;
    const auto comm = std::get<events::CommRecord>(decoder.decode(record));
    if (comm.exec) arguments_.note_exec(comm.task.pid, decoder.time(record));
}

void Recording::drain(events::EventSet& events) {
    const u64 before = std::exchange(horizon_, monotonic_time() - ordering_margin);
    const u64 lost_before = buffer_.losses().in_kernel;
    const auto keep = [&](Bytes record, Role ring) {
        if (ring == Role::tracking && setup_.options.request.wall) note_if_exec(record, events.decoder());
        return buffer_.add(record, ring, events.decoder());
    };
    events.drain({keep, [this](events::StackLoan& loan) { buffer_.recall(loan); },
                  [&](Role ring, bool overflowed) { buffer_.end_ring(ring, overflowed, before, monotonic_time()); }});
    arguments_.look();
    constexpr size_t harmless_backlog = size_t{32} << 20;
    let_calls_go_first(buffer_.bytes_in_use() < harmless_backlog);
    u64& lost = buffer_.losses().in_kernel;
    if (!walker_ || lost == lost_before) return;
    unreported_overflows_ += walker_->take_overflows();
    const u64 no_samples = std::min(unreported_overflows_, lost - lost_before);
    lost -= no_samples;
    unreported_overflows_ -= no_samples;
}

void Recording::read_counters_now_and_then(const events::EventSet& events) {
    // With two of these and one flush, a crash still costs no more than a second.
    constexpr u64 interval = 130 * millisecond;
    const u64 start = monotonic_time();
    if (!scaler_ || start < next_reading_) return;
    post({.action = [this, times = events.counter_times()] { scaler_->settle(times); }});
    // Thousands of threads on as many CPUs take a while to read.
    next_reading_ = start + std::max(interval, 50 * (monotonic_time() - start));
}

void Recording::end_run(events::EventSet& events, const Run& run, u64 end, Evidence evidence) {
    drain(events);
    // The kernel tells of a loss with its next record, so the last ones show only in the counters.
    const auto totals = events.totals();
    Losses counted = losses_before_run_;
    if (walker_) walker_->take_overflows();
    unreported_overflows_ = 0;
    for (size_t i = 0; i < totals.size(); ++i) {
        const Role role = setup_.plan.events[i].role;
        if (role == Role::switches || role == Role::timed_stacks) continue;
        (role == Role::tracking ? counted.process_records
         : is_of_calls(role)    ? counted.calls
                                : counted.in_kernel) += totals[i].lost;
    }
    for (const auto counter : {&Losses::process_records, &Losses::calls, &Losses::in_kernel})
        buffer_.losses().*counter = std::max(buffer_.losses().*counter, counted.*counter);
    post_pass(end_of_time);
    post({.action = [this, run, end, totals, times = events.counter_times(), evidence = std::move(evidence)] {
        collector_.end_run(end);
        if (scaler_) scaler_->end_run(times);
        close_run(run, totals, times, evidence);
    }});
}

void Recording::close_run(Run run, const std::vector<events::EventSet::Totals>& totals,
                          const CounterScaler::Times& times, Evidence evidence) {
    const std::vector<Event>& all = profile_.events;
    const auto timer = std::find_if(all.begin(), all.end(), std::mem_fn(&Event::follows_cpu_time));
    const auto chosen = static_cast<size_t>(timer != all.end() ? timer - all.begin() : 0);
    evidence.counter = totals[chosen];
    evidence.samples = collector_.counts().events[chosen];
    for (const auto& [place, time] : times)
        evidence.time_without_counter += place.first == chosen ? time.wanted - std::min(time.wanted, time.running) : 0;
    evidence.kernel_is_refused = setup_.plan.kernel_is_refused;
    const auto lost_since = [this](u64 Losses::*counter) {
        return profile_.losses.*counter - losses_of_earlier_runs_.*counter;
    };
    evidence.lost_samples = (setup_.plan.counts_losses ? totals[chosen].lost : lost_since(&Losses::in_kernel)) +
                            lost_since(&Losses::dropped) + lost_since(&Losses::in_hardware);
    evidence.throttles = lost_since(&Losses::throttles);
    // The records don't say whose pauses they were.
    const auto sampled =
        std::count_if(all.begin(), all.end(), [](const Event& event) { return event.kind == EventKind::sampled; });
    evidence.throttled_time = collector_.take_throttled_time() / static_cast<u64>(std::max<ptrdiff_t>(sampled, 1));
    evidence.periods_begun = setup_.options.scope.is_per_cpu() ? 0 : collector_.periods_begun();
    evidence.unsampled_processes = unsampled_.take();
    run.account = reconcile(all[chosen], evidence);
    if (evidence.usage && evidence.is_whole_command) {
        run.system_time = evidence.usage->system_time;
        run.user_time = std::max(run.account->accounted, *run.system_time) - *run.system_time;
    }
    if (!run.is_mostly_absent()) run.absence = Run::Absence::unknown;
    run.time_by_threads = collector_.time_by_threads();
    if (run.manner != Run::Manner::for_waits && !run.lacks_waits) {
        for (size_t event = 0; event < totals.size(); ++event)
            sampled_switches_ += setup_.plan.events[event].role == Role::off_cpu ? totals[event].count : 0;
        cpu_time_ += run.account->accounted;
    }
    profile_.runs.back() = std::move(run);
    for (size_t event = 0; event < totals.size(); ++event) {
        const events::EventSpec& spec = setup_.plan.events[event];
        if (takes_counter(spec) && totals[event].count == 0 && totals[event].running >= 50 * millisecond)
            profile_.warnings.add(fmt::format("{} had a hardware counter, and that counted nothing", all[event].name),
                                  "see in `kprof list` whether this processor has the event");
    }
}

void Recording::warn_of_switches() {
    // What recording one switch costs, from fast machines to slow virtual ones.
    constexpr u64 least_cost = 2;
    constexpr u64 most_cost = 10;
    if (sampled_switches_ < 2000 || cpu_time_ / sampled_switches_ > 10 * most_cost * microsecond) return;
    const auto switches = static_cast<double>(sampled_switches_);
    profile_.warnings.add(
        fmt::format("threads were switched {} times, once in {} of CPU time, and recording a switch takes {} to {} us, "
                    "so the run was slower than it would be, and its kernel time and short waits are overstated",
                    format_count(switches), format_duration(static_cast<double>(cpu_time_) / switches), least_cost,
                    most_cost),
        profile_.is_from_diff() ? "" : "take CPU time from a recording without --off-cpu or --wall");
}

std::string Recording::failure() const {
    try {
        std::rethrow_exception(failure_);
    } catch (const std::exception& error) {
        return describe(error);
    }
}

void Recording::wait() {
    let_calls_go_first(false);
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return failure_ || (jobs_.empty() && !busy_); });
}

void Recording::release_held_samples(const events::EventSet& events) {
    hand_over();
    if (scaler_) post({.action = [this, times = events.counter_times()] { scaler_->release_all(times); }});
}

void Recording::sync() {
    post_pass(end_of_time);
    post({.action = [this] { flush(); }});
    wait();
    if (failed_) std::rethrow_exception(failure_);
}

Summary Recording::finish() {
    Summary summary;
    post({.action = [this, &summary] {
        collector_.advise(profile_.warnings);
        if (scaler_) scaler_->advise(profile_.warnings);
        warn_of_switches();
        for (const std::string& path : probes::changed_files(setup_.timed))
            profile_.warnings.add(path + " changed during the recording, and no call in the new file is timed");
        for (const FrameId frame : setup_.guest_names->apply(profile_)) sink_.renamed(frame);
        hot_code_.copy();
        sink_.close();
        summary = {profile_.events, collector_.counts(), profile_.losses.samples(), stack_bytes_, profile_.caveats()};
    }});
    sync();
    return summary;
}

void Recording::inspect(std::function<void(const Moment&)> visit) {
    hand_over();
    post({.action = [this, visit = std::move(visit), time = horizon_ - std::min(horizon_, epoch_)] {
        flush();
        Moment moment{time / microsecond};
        collector_.advise(moment.advice);
        visit(moment);
    }});
}

void Recording::keep_only(std::deque<Sample>& samples) {
    // Those that are held back have stacks too.
    const size_t delivered = samples.size();
    std::span<Sample> held = scaler_ ? scaler_->held() : std::span<Sample>();
    samples.insert(samples.end(), held.begin(), held.end());
    interner_.keep_only(samples);
    std::copy(samples.begin() + static_cast<ptrdiff_t>(delivered), samples.end(), held.begin());
    samples.resize(delivered);
    collector_.forget_ids();
}

void Recording::add(const Sample& sample) { scaler_ ? scaler_->add(sample) : deliver(sample); }

void Recording::deliver(const Sample& sample) {
    profile_.events[sample.event].samples += sample.count;
    hot_code_.note(sample);
    sink_.add(sample);
}

void Recording::post_pass(u64 horizon) { post({buffer_.take(), horizon, buffer_.losses()}); }

void Recording::post(Job job) {
    {
        const std::lock_guard lock(mutex_);
        if (!failure_) jobs_.push_back(std::move(job));
    }
    changed_.notify_all();
}

std::optional<Recording::Job> Recording::next_job(u64 deadline) {
    std::unique_lock lock(mutex_);
    busy_ = false;
    changed_.notify_all();
    const u64 now = monotonic_time();
    changed_.wait_for(lock, std::chrono::nanoseconds(deadline > now ? deadline - now : 0),
                      [this] { return stopping_ || !jobs_.empty(); });
    if (stopping_) return std::nullopt;
    busy_ = true;
    // Passes that have piled up go together, which lets the collector spread them over threads.
    constexpr size_t largest_batch = 16'384;
    Job job{.action = [] {}};
    for (bool first = true;
         !jobs_.empty() && (first || (!job.action && !jobs_.front().action && order_.size() < largest_batch));
         first = false) {
        job = std::move(jobs_.front());
        jobs_.pop_front();
        for (collect::TimedRecord& record : job.records) order_.add(std::move(record));
    }
    return job;
}

void Recording::perform(Job& job) {
    if (job.action) return job.action();
    collector_.process(order_.release(job.horizon));
    job.losses.throttles = profile_.losses.throttles;
    job.losses.python_frames = profile_.losses.python_frames;
    profile_.losses = job.losses;
    samples_ = collector_.counts().samples;
    unsampled_.look_now_and_then();
}

void Recording::flush() {
    next_flush_ = monotonic_time() + flush_interval;
    collector_.settle();
    hot_code_.copy();
    sink_.flush();
}

void Recording::work() {
    other_thread_ = gettid();
    try {
        while (std::optional<Job> job = next_job(next_flush_)) {
            perform(*job);
            if (monotonic_time() >= next_flush_) flush();
        }
    } catch (...) {
        const std::lock_guard lock(mutex_);
        failure_ = std::current_exception();
        failed_ = true;
        jobs_.clear();
        changed_.notify_all();
    }
}

}  // namespace kprof::record
