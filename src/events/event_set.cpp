#include "events/event_set.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <map>
#include <set>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "events/attributes.hpp"
#include "events/permissions.hpp"
#include "events/sysfs_events.hpp"

namespace kprof::events {
namespace {

/// The role of the ring that an event writes to.
Role channel_role(Role role) { return role == Role::off_cpu ? Role::sampling : role; }

std::vector<Role> roles_of_rings(const Plan& plan) {
    std::set<Role> roles;
    for (const EventSpec& spec : plan.events) roles.insert(channel_role(spec.role));
    return {roles.begin(), roles.end()};
}

bool has(const std::vector<u32>& cpus, u32 cpu) { return std::binary_search(cpus.begin(), cpus.end(), cpu); }

EventSet::Totals read_totals(const Descriptor& event) {
    EventSet::Totals totals;
    return read(event.get(), &totals, sizeof totals) > 0 ? totals : EventSet::Totals();
}

/// It counts nothing, but runs whenever the thread is on that CPU.
Descriptor open_clock(const perf_event_attr& of_event, i32 thread, u32 cpu) {
    perf_event_attr attributes = counting_attributes({.kernel = false}, {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY});
    attributes.inherit = of_event.inherit;
    attributes.enable_on_exec = of_event.enable_on_exec;
    return open_event(attributes, thread, static_cast<int>(cpu));
}

[[noreturn]] void refuse(const EventSpec& spec, i32 thread, int error) {
    if (error == EMFILE || error == ENFILE)
        fail("cannot open {} for every thread and CPU: {}; raise `ulimit -Hn`", spec.name, describe_errno(error));
    if ((error == EACCES || error == EPERM) && thread > 0)
        fail("cannot sample thread {}: it belongs to another user or is protected; run kprof with sudo", thread);
    if (error == EACCES || error == EPERM)
        fail("cannot sample {}: {}", spec.name, Permissions::read().explain(Access::whole_system, error));
    fail("cannot sample {}: {}", spec.name, describe_errno(error));
}

}  // namespace

EventSet::EventSet(const Plan& plan, Target target)
    : plan_(plan),
      target_(std::move(target)),
      sizes_(plan, target_.cpus.size(), target_.home ? target_.home->pages : SIZE_MAX),
      decoder_(plan.decoder()) {
    // Most rings are smaller where there is a home, or only some CPUs are sampled.
    if (const size_t online = online_cpus({}).size(); !target_.home && target_.cpus.size() >= online)
        sizes_.fit_limit(roles_of_rings(plan), online);
    for (const std::vector<u32> cpus = present_cpus({}); !open_on(cpus, true);) {
        if (!sizes_.halve())
            fail("cannot map the sample buffers within the locked-memory limit; {}", locked_memory_remedy());
        channels_.clear();
        opened_.clear();
    }
    if (opened_.empty()) fail("there is nothing to sample: the target has exited, or its CPUs are offline");
}

size_t EventSet::pages_for_two(const Plan& plan, u32 home) {
    Target self{.threads = {getpid()}, .tracked_threads = {getpid()}, .cpus = present_cpus({}), .without_waits = true};
    for (size_t pages = SIZE_MAX;; pages /= 2) {
        self.home = {home, pages};
        EventSet both(plan, self);
        pages = both.sizes_.pages();
        const std::vector<Channel> first = std::exchange(both.channels_, {});
        if (both.open_on(self.cpus, true) || !both.sizes_.halve()) return pages;
    }
}

bool EventSet::is_bound_to_cpus(const EventSpec& spec) const {
    // An inherited copy would lose its filter and trace the whole kernel, and a probe can write only to an
    // event of its CPU.
    return target_.threads.empty() || is_of_calls(spec.role);
}

bool EventSet::open_on(const std::vector<u32>& cpus, bool with_threads) {
    const std::vector<u32> online = online_cpus({});
    leaders_.clear();
    online_cpus_ = online.size();
    for (size_t index = 0; index < plan_.events.size(); ++index) {
        const EventSpec& spec = plan_.events[index];
        if (!with_threads && !is_bound_to_cpus(spec)) continue;
        if (target_.without_waits && (spec.role == Role::off_cpu || spec.role == Role::switches)) continue;
        for (const Encoding& encoding : spec.encodings) {
            for (const u32 cpu : cpus) {
                // A process may map its code, and a thread wake, on any CPU.
                if (spec.has_samples() && !has(target_.cpus, cpu)) continue;
                if (!encoding.runs_on(cpu)) continue;
                if (!open_encoding(index, encoding, cpu, has(online, cpu))) return false;
            }
        }
    }
    std::stable_partition(channels_.begin(), channels_.end(),
                          [](const Channel& channel) { return channel.role != Role::tracking; });
    return true;
}

bool EventSet::open_encoding(size_t index, const Encoding& encoding, u32 cpu, bool is_online) {
    const EventSpec& spec = plan_.events[index];
    const bool tracking = spec.role == Role::tracking;
    // Nor need a process be in the cgroup when it maps its code or wakes.
    const bool in_cgroup = target_.cgroup >= 0 && spec.has_samples();
    const bool per_cpu = is_bound_to_cpus(spec);
    const std::vector<i32> threads = per_cpu    ? std::vector<i32>{-1}
                                     : tracking ? target_.tracked_threads
                                                : target_.threads;
    // The allowance of locked memory counts only the CPUs that are online.
    const size_t divisor = target_.home && target_.home->cpu != cpu ? 16 : is_online ? 1 : 4;
    const size_t pages = sizes_.pages_for(spec.role, divisor);

    perf_event_attr attributes = attributes_for(plan_, spec, encoding);
    if (attributes.sample_stack_user > sizes_.stack_bytes()) {
        attributes.sample_stack_user = sizes_.stack_bytes();
        // Frame pointers then lead on from the end of the copy, where there are any.
        attributes.exclude_callchain_user = 0;
    }
    attributes.inherit = !per_cpu && (target_.descendants || tracking) ? 1 : 0;
    // A wait may begin before the delay ends, and is known only from its beginning.
    const bool delayed = target_.delayed && (spec.role == Role::sampling || is_of_calls(spec.role));
    attributes.enable_on_exec = !per_cpu && target_.start_on_exec && !delayed && !spec.is_brief ? 1 : 0;
    attributes.watermark = 1;
    attributes.wakeup_watermark =
        tracking && target_.hears_execs_at_once ? 1 : static_cast<u32>(pages * page_size() / 4);

    for (const i32 thread : threads) {
        const auto leader = leaders_.find({spec.group, cpu, thread});
        Descriptor event =
            open_event(attributes, in_cgroup ? target_.cgroup : thread, static_cast<int>(cpu),
                       in_cgroup ? PERF_FLAG_PID_CGROUP : 0, leader != leaders_.end() ? leader->second : -1);
        // The thread has exited, or the CPU is offline.
        if (!event && (errno == ESRCH || errno == ENODEV || !is_online)) continue;
        // The kernel hands this controller down by itself, but only once any has been enabled, as systemd does.
        if (!event && errno == ENOENT && in_cgroup)
            fail(
                "the cgroup has no perf_event controller; run `echo +pids | sudo tee "
                "/sys/fs/cgroup/cgroup.subtree_control`, or name one in cgroup v1's perf_event hierarchy");
        if (!event) refuse(spec, thread, errno);
        if (!spec.filter.empty() && ioctl(event.get(), PERF_EVENT_IOC_SET_FILTER, spec.filter.c_str()) != 0) {
            const std::string reason = describe_errno();
            std::vector<std::string> names;
            for (const TracepointField& field : spec.fields) names.push_back(field.name);
            fail("the kernel refused the filter '{}': {}{}", spec.filter, reason,
                 names.empty() ? "" : fmt::format("; {} has the fields {}", spec.name, join(names, ", ")));
        }
        if (!attach(event, cpu, channel_role(spec.role), pages)) return false;
        u64 id = 0;
        ioctl(event.get(), PERF_EVENT_IOC_ID, &id);
        decoder_.add_id(id, index);
        if (spec.group != 0) leaders_.try_emplace({spec.group, cpu, thread}, event.get());
        opened_.push_back({std::move(event), index, cpu, thread, attributes.enable_on_exec != 0, delayed});
        if (thread >= 0 && plan_.waits_for_counter(spec) &&
            (spec.is_for_some_cores || target_.cpus.size() < online_cpus_))
            opened_.back().clock = open_clock(attributes, thread, cpu);
    }
    return true;
}

bool EventSet::attach(const Descriptor& event, u32 cpu, Role role, size_t pages) {
    for (Channel& channel : channels_) {
        if (channel.cpu != cpu || channel.role != role) continue;
        if (ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, channel.writers.front()) != 0)
            fail("cannot share a sample buffer between events: {}", describe_errno());
        channel.writers.push_back(event.get());
        return true;
    }
    std::optional<Ring> ring = Ring::map(event, pages, sizes_.largest_sample());
    if (!ring && errno != EPERM && errno != ENOMEM) fail("cannot map a sample buffer: {}", describe_errno());
    if (ring) channels_.push_back({cpu, role, std::move(*ring), {event.get()}});
    return ring.has_value();
}

EventSet::Totals EventSet::Opened::totals() const { return descriptor ? read_totals(descriptor) : last_totals; }

void EventSet::Opened::switch_to(unsigned long request) const {
    ioctl(descriptor.get(), request, 0);
    if (clock) ioctl(clock.get(), request, 0);
}

void EventSet::enable() {
    // The tracking event is last, and must be running before there is a sample to explain.
    for (auto event = opened_.rbegin(); event != opened_.rend(); ++event) {
        if (!std::exchange(event->waits_for_exec, false) && !event->delayed && !is_resting(plan_.events[event->event]))
            event->switch_to(PERF_EVENT_IOC_ENABLE);
    }
    if (std::any_of(plan_.events.begin(), plan_.events.end(), std::mem_fn(&EventSpec::is_brief)))
        counted_from_ = monotonic_time();
}

void EventSet::enable_delayed() {
    target_.delayed = false;
    for (auto event = opened_.rbegin(); event != opened_.rend(); ++event) {
        if (event->delayed) event->switch_to(PERF_EVENT_IOC_ENABLE);
    }
}

void EventSet::disable() {
    counted_from_.reset();
    for (const Opened& event : opened_) event.switch_to(PERF_EVENT_IOC_DISABLE);
}

std::vector<pollfd> EventSet::poll_entries() const {
    std::vector<pollfd> entries;
    for (const Channel& channel : channels_) {
        if (!channel.writers.empty()) entries.push_back({channel.writers.back(), POLLIN, 0});
    }
    return entries;
}

void EventSet::note_hangups(const std::vector<pollfd>& polled) {
    for (const pollfd& entry : polled) {
        if ((entry.revents & (POLLHUP | POLLERR)) == 0) continue;
        for (Channel& channel : channels_) {
            if (!channel.writers.empty() && channel.writers.back() == entry.fd) channel.writers.pop_back();
        }
    }
}

bool EventSet::target_is_alive() const {
    return std::any_of(channels_.begin(), channels_.end(), [](const Channel& channel) {
        return channel.role == Role::sampling && !channel.writers.empty();
    });
}

u64 EventSet::drain(const Consumer& consumer) {
    u64 debts = 0;
    for (Channel& channel : channels_) {
        const auto consume = [&](Bytes record) {
            ++channel.records;
            if (std::exchange(channel.is_in_debt, false) && decoder_.header(record).type == PERF_RECORD_LOST)
                debts += std::get<LostRecord>(decoder_.decode(record)).count;
            return consumer.record(record, channel.role);
        };
        consumer.end_of_ring(channel.role, channel.ring.drain(consume, consumer.recall));
    }
    suit_copies_to_switches();
    return debts;
}

bool EventSet::take_debts() {
    bool has_any = false;
    for (Channel& channel : channels_) {
        if (channel.role == Role::sampling && channel.ring.take_debt()) has_any = channel.is_in_debt = true;
    }
    return has_any;
}

void EventSet::suit_copies_to_switches() {
    // Switches a second on one CPU. At the higher rate whole copies take about a tenth of its time.
    constexpr u64 storm = 20'000;
    constexpr u64 calm = 5'000;
    const u64 now = monotonic_time();
    if (!counted_from_ || now - *counted_from_ < 20 * millisecond) return;
    u64 most = 0;
    for (Channel& channel : channels_) {
        if (channel.role == Role::switches) most = std::max(most, std::exchange(channel.records, 0) / 2);
    }
    const u64 rate = most * second / (now - *counted_from_);
    counted_from_ = now;
    if (takes_brief_copies_ ? rate >= calm : rate < storm) return;
    takes_brief_copies_ = !takes_brief_copies_;
    // In this order no switch goes without a sample.
    for (const bool enables : {true, false}) {
        for (const Opened& event : opened_) {
            const EventSpec& spec = plan_.events[event.event];
            if (spec.role == Role::off_cpu && is_resting(spec) != enables)
                ioctl(event.descriptor.get(), enables ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
        }
    }
}

std::vector<EventSet::Totals> EventSet::totals() const {
    std::vector<Totals> totals(plan_.events.size());
    // A thread has an event for each CPU, and each of them is enabled wherever the thread runs.
    std::map<std::pair<size_t, i32>, u64> enabled_by_thread;
    for (const Opened& event : opened_) {
        const Totals own = event.totals();
        Totals& sum = totals[event.event];
        u64& so_far = enabled_by_thread[{event.event, event.thread}];
        const u64 more = event.thread < 0 ? own.enabled : own.enabled - std::min(own.enabled, so_far);
        so_far += more;
        sum = {sum.count + own.count, sum.enabled + more, sum.running + own.running, sum.lost + own.lost};
    }
    return totals;
}

EventSet::CounterTimes EventSet::counter_times() const {
    CounterTimes times;
    // A thread has an event for each CPU, and each of them is enabled wherever the thread runs.
    std::map<std::pair<size_t, i32>, u64> enabled_by_thread;
    for (const Opened& event : opened_) {
        if (!plan_.waits_for_counter(plan_.events[event.event])) continue;
        const Totals own = event.totals();
        CounterTime& sum = times[{event.event, event.thread < 0 ? event.cpu : any_cpu}];
        sum.running += own.running;
        if (event.thread < 0 || event.clock) {
            sum.wanted += event.clock ? read_totals(event.clock).running : own.enabled;
        } else if (u64& so_far = enabled_by_thread[{event.event, event.thread}]; own.enabled > so_far) {
            sum.wanted += own.enabled - std::exchange(so_far, own.enabled);
        }
    }
    return times;
}

EventSet::Taps EventSet::taps() const {
    Taps taps;
    for (const Opened& event : opened_) {
        if (!event.descriptor || !plan_.can_tap(plan_.events[event.event])) continue;
        (event.thread < 0 ? taps.of_cpus : taps.of_threads).push_back(event.descriptor.get());
        taps.rings.emplace(event.cpu, event.descriptor.get());
    }
    return taps;
}

std::map<u32, int> EventSet::descriptors_of(Role role) const {
    std::map<u32, int> by_cpu;
    for (const Opened& event : opened_) {
        if (plan_.events[event.event].role == role) by_cpu[event.cpu] = event.descriptor.get();
    }
    return by_cpu;
}

bool EventSet::has_events_of_cpus() const {
    return std::any_of(plan_.events.begin(), plan_.events.end(),
                       [this](const EventSpec& spec) { return is_bound_to_cpus(spec); });
}

std::optional<u64> EventSet::clock_of(u32 cpu) const {
    // The last of them is in no cgroup, whose clock would stop with its tasks.
    const auto newest = std::find_if(opened_.rbegin(), opened_.rend(),
                                     [cpu](const Opened& event) { return event.cpu == cpu && event.thread < 0; });
    if (newest != opened_.rend() && !(newest->delayed && target_.delayed)) return newest->totals().enabled;
    const bool should_have_one = std::any_of(plan_.events.begin(), plan_.events.end(), [&](const EventSpec& spec) {
        return is_bound_to_cpus(spec) && (!spec.has_samples() || has(target_.cpus, cpu));
    });
    return should_have_one && newest == opened_.rend() ? std::optional(u64{0}) : std::nullopt;
}

void EventSet::retire(Opened& event) {
    const int descriptor = event.descriptor.get();
    ioctl(descriptor, PERF_EVENT_IOC_DISABLE, 0);
    for (Channel& channel : channels_) {
        // Later events reach the ring through this one.
        if (!channel.writers.empty() && channel.writers.front() == descriptor) return;
        std::erase(channel.writers, descriptor);
    }
    event.last_totals = event.totals();
    event.descriptor = {};
}

void EventSet::reopen(u32 cpu) {
    for (Opened& event : opened_) {
        if (event.descriptor && event.cpu == cpu && event.thread < 0) retire(event);
    }
    const size_t first = opened_.size();
    if (!open_on({cpu}, false)) lacks_ring_ = true;
    for (size_t i = opened_.size(); i-- > first;) {
        if (!opened_[i].delayed && !is_resting(plan_.events[opened_[i].event]))
            ioctl(opened_[i].descriptor.get(), PERF_EVENT_IOC_ENABLE, 0);
    }
}

}  // namespace kprof::events
