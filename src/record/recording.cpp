#include "record/recording.hpp"

#include <fmt/ranges.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.hpp"
#include "base/procfs.hpp"
#include "base/text.hpp"
#include "events/permissions.hpp"
#include "probes/cost.hpp"
#include "probes/matching.hpp"
#include "record/blocked_threads.hpp"
#include "record/facts.hpp"
#include "record/named_programs.hpp"
#include "record/process_scan.hpp"
#include "record/target.hpp"

namespace kprof::record {
namespace {

using events::Role;

/// With the time that a record spends in the ring, this stays under the second that a crash may cost.
constexpr u64 flush_interval = 700 * millisecond;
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
      has_counters_(std::any_of(setup.plan.events.begin(), setup.plan.events.end(), events::takes_counter)),
      intake_(setup, walker()),
      profile_(profile),
      sink_(sink),
      opener_(setup.processes_folder()),
      kernel_(profile_, interner_, setup.options.roots, setup.kernel_names),
      hot_code_(profile_, kernel_, setup.options.roots.proc),
      unsampled_(setup.processes_folder()),
      collector_(profile_, interner_, *this, opener_, kernel_, collector_options()) {
    if (has_counters_) scaler_.emplace(profile_.events, std::bind_front(&Recording::deliver, this));
    if (!setup.timed.sites.empty()) set_probes();
    if (setup.plan.samples_kernel()) kernel_.read_ahead();
    if (walker_ && !walker_->obstacle()) {
        profile_.origins.front().facts["python"] = "bpf";
        if (may_start_python(setup.options)) walker_->load();
    }
    // Otherwise that work would be among the samples.
    if (setup.options.scope.is_per_cpu()) kernel_.finish_reading();
    flush();
    worker_.emplace(Worker::Tasks{std::bind_front(&Recording::process, this), [this] { return flush_if_due(); }});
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
        setpriority(PRIO_PROCESS, static_cast<id_t>(worker_->thread_id()),
                    go_first ? lowest_priority : getpriority(PRIO_PROCESS, 0));
}

void Recording::connect(const events::EventSet& events) {
    if (probes_) {
        probes_->connect(events);
        post([this] { kernel_.finish_reading(); });
        wait();
        let_calls_go_first(true);
    }
    const auto counts = [](const events::EventSpec& spec) { return spec.role == Role::calls; };
    if (std::none_of(setup_.plan.events.begin(), setup_.plan.events.end(), counts)) return;
    // Here and now, since ftrace's trampoline lasts no longer than these events.
    if (auto listing = kernel::KallsymsReader(setup_.options.roots.proc).take())
        post([this, symbols = std::move(*listing)] { kernel_.add_trampolines(symbols); });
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
            return setup_.options.request.wall ? intake_.arguments_of(pid, exec_time) : Arguments();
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

void Recording::begin_run(const events::EventSet& events, const Run& run, u64 began,
                          std::function<std::vector<i32>()> existing) {
    intake_.begin_run();
    post([this, decoder = events.decoder(), run, existing = std::move(existing), began,
          threads = events.target().threads, stack_bytes = events.stack_bytes()] {
        if (stack_bytes != 0 && stack_bytes < stack_bytes_)
            profile_.warnings.add(
                fmt::format("the locked-memory limit leaves so little room that only {} bytes of each stack are copied",
                            stack_bytes_ = stack_bytes),
                events::locked_memory_remedy());
        const bool may_be_blocked = setup_.options.scope.attaches() && profile_.has_event(EventKind::waiting);
        const std::vector<collect::EarlierWait> waits =
            look_at_blocked(setup_.options.roots.proc, may_be_blocked ? threads : std::vector<i32>(),
                            setup_.options.request.stack_bytes, kernel_);
        accounts_->begin(run);
        collector_.begin_run(static_cast<RunId>(profile_.runs.size() - 1), decoder, event_uses(setup_.plan), epoch_);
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
        blank_ = {.events = profile_.events, .origins = profile_.origins, .warnings = profile_.warnings};
        for (const collect::EarlierWait& wait : waits) collector_.note_earlier_wait(wait);
    });
}

void Recording::warn(std::string cause) {
    post([this, cause = std::move(cause)] { profile_.warnings.add(cause); });
}

void Recording::end_delay() {
    post([this] { unsampled_.restart(); });
}

void Recording::note_stop(bool has_sampled) {
    post([this, has_sampled] {
        if (!has_sampled) unsampled_.restart();
        unsampled_.stop();
    });
}

void Recording::describe_from_procfs(i32 pid) {
    const auto apply = [this](events::Record record) { collector_.apply(std::move(record), monotonic_time()); };
    if (!describe_process(setup_.options.roots.proc, pid, apply))
        profile_.warnings.add("the mappings of other users' processes can't be read, so their code is [unknown]",
                              "run kprof with sudo");
}

void Recording::describe_existing() {
    for (const i32 pid : existing_()) describe_from_procfs(pid);
}

void Recording::resume(const events::EventSet& events, u64 from) {
    const bool tracks_cpus = setup_.options.scope.is_per_cpu();
    if (tracks_cpus) intake_.note_gap(Role::switches, from);
    if (probes_) {
        probes_->connect(events);
        intake_.note_gap(Role::timing, from);
    }
    post([this, tracks_cpus, decoder = events.decoder()] {
        collector_.learn_ids(decoder);
        if (tracks_cpus) describe_existing();
        if (profile_.counts_calls())
            profile_.warnings.add("a CPU came online, and the calls of its first moments were not counted");
    });
}

bool Recording::drain(events::EventSet& events) {
    constexpr size_t harmless_backlog = size_t{32} << 20;
    const bool has_news = intake_.drain(events);
    let_calls_go_first(intake_.backlog() < harmless_backlog);
    return has_news;
}

void Recording::hand_over(const events::EventSet& events) {
    // With two of these and one flush, a crash still costs no more than a second.
    constexpr u64 interval = 130 * millisecond;
    const u64 start = monotonic_time();
    if (!has_counters_ || start < next_reading_) return post_pass(intake_.horizon());
    post_pass(intake_.horizon(), [this, times = intake_.counter_times(events)] { scaler_->settle(times); });
    // Thousands of threads on as many CPUs take a while to read.
    next_reading_ = start + std::max(interval, 50 * (monotonic_time() - start));
}

void Recording::release_held_samples(const events::EventSet& events) {
    if (!has_counters_) return post_pass(intake_.horizon());
    post_pass(intake_.horizon(), [this, times = intake_.counter_times(events)] { scaler_->release_all(times); });
}

void Recording::end_run(events::EventSet& events, const Run& run, u64 end, Evidence evidence) {
    const Readings readings = intake_.end_run(events);
    post_pass(end_of_time, [this, run, end, readings, evidence = std::move(evidence)]() mutable {
        collector_.end_run(end);
        if (scaler_) scaler_->end_run(readings.times);
        evidence.unsampled_processes = unsampled_.take();
        accounts_->close(run, readings, evidence);
    });
}

void Recording::next_part(events::EventSet& events, const Run& run, u64 end, Evidence evidence, const Run& next,
                          std::function<void(const Summary&)> on_closed) {
    const Readings readings = intake_.end_part(events, end);
    post_pass(end, [=, this, on_closed = std::move(on_closed)]() mutable {
        collector_.end_part(end);
        if (scaler_) scaler_->end_run(readings.times);
        evidence.unsampled_processes = unsampled_.take_part();
        accounts_->close(run, readings, evidence);
        on_closed(close_profile());
        begin_part(next, end);
    });
}

void Recording::begin_part(const Run& run, u64 time) {
    const Profile last = std::exchange(profile_, blank_);
    losses_of_earlier_parts_ = losses_so_far_;
    samples_of_earlier_parts_ = samples_;
    accounts_.emplace(setup_.plan, profile_, collector_).begin(run);
    collector_.begin_part(last, time);
    hot_code_.forget_frames();
    if (scaler_) scaler_.emplace(profile_.events, std::bind_front(&Recording::deliver, this));
    if (last.losses.process_records != 0) mend_processes();
    sink_.flush();
}

/// What the lost records would have said lasts beyond the part that tells of their loss.
void Recording::mend_processes() {
    for (const events::Task& task : collector_.living_tasks()) {
        if (!is_folder(thread_folder(setup_.processes_folder(), task.tid))) {
            collector_.apply(events::ExitRecord{task}, monotonic_time());
        } else if (task.pid == task.tid && !setup_.options.scope.is_per_cpu()) {
            describe_from_procfs(task.pid);
        }
    }
    if (setup_.options.scope.is_per_cpu()) describe_existing();
    profile_.warnings.add(
        "records of processes were lost before this part, so their names and mappings were read again, and may be out "
        "of date for its first moments",
        "raise -m");
}

std::string Recording::failure() const {
    try {
        worker_->rethrow_failure();
    } catch (const std::exception& error) {
        return describe(error);
    }
    return "";
}

void Recording::wait() {
    let_calls_go_first(false);
    worker_->wait();
}

void Recording::sync() {
    post_pass(end_of_time, [this] {
        hot_code_.copy_all();
        flush();
    });
    wait();
    worker_->rethrow_failure();
}

Summary Recording::close_profile() {
    collector_.advise(profile_.warnings);
    if (scaler_) scaler_->advise(profile_.warnings);
    accounts_->warn_of_switches();
    for (const std::string& path : probes::changed_files(setup_.timed))
        profile_.warnings.add(path + " changed during the recording, and no call in the new file is timed");
    for (const FrameId frame : setup_.guest_names->apply(profile_)) sink_.renamed(frame);
    hot_code_.copy_all();
    sink_.close();
    return {profile_.events, collector_.counts(), profile_.losses.samples(), stack_bytes_, profile_.caveats()};
}

Summary Recording::finish() {
    Summary summary;
    post([this, &summary] {
        summary = close_profile();
        is_closed_ = true;
    });
    wait();
    worker_->rethrow_failure();
    return summary;
}

void Recording::inspect(std::function<void(const Moment&)> visit) {
    const u64 horizon = intake_.horizon();
    post_pass(horizon, [this, visit = std::move(visit), time = horizon - std::min(horizon, epoch_)] {
        flush();
        Moment moment{time / microsecond};
        collector_.advise(moment.advice);
        visit(moment);
    });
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

void Recording::post_pass(u64 horizon, std::function<void()> then) {
    kernel_.look_at_modules();
    worker_->post(intake_.take_pass(horizon), std::move(then));
}

void Recording::process(const Worker::Pass& pass) {
    collector_.process(pass.records);
    processed_until_ = std::min(pass.horizon, monotonic_time());
    losses_so_far_ = pass.losses;
    for (const auto counter : Losses::counters) {
        // The collector counts those itself.
        if (counter != &Losses::throttles && counter != &Losses::python_frames)
            profile_.losses.*counter = pass.losses.*counter - losses_of_earlier_parts_.*counter;
    }
    samples_ = samples_of_earlier_parts_ + collector_.counts().samples;
    unsampled_.look_now_and_then();
}

u64 Recording::flush_if_due() {
    // A thread that has fallen behind would otherwise fall further by flushing after every pass. A longer pause
    // could take the samples of a doze past a second.
    const u64 due = std::max(flushed_until_ + flush_interval, flushed_at_ + flush_interval / 3);
    if (is_closed_ || processed_until_ == flushed_until_) return 0;
    if (monotonic_time() < due) return due;
    flush();
    return 0;
}

void Recording::flush() {
    flushed_until_ = processed_until_;
    flushed_at_ = monotonic_time();
    collector_.settle();
    hot_code_.copy_early();
    sink_.flush();
}

}  // namespace kprof::record
