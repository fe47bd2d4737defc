#include "events/event_set.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.hpp"
#include "events/attributes.hpp"
#include "events/permissions.hpp"
#include "events/sysfs_events.hpp"

namespace kprof::events {
namespace {

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

u64 sample_bytes(const Plan& plan) { return 512 + (plan.call_graph != CallGraph::none ? plan.stack_bytes : 0); }

/// Enough for the recorder to be kept from running for a tenth of a second, within a bound for the whole machine.
size_t suitable_pages(const Plan& plan, size_t cpus) {
    constexpr u64 assumed_rate = 4000;
    constexpr u64 mebibyte = 1 << 20;
    u64 bytes_a_second = 0;
    for (const EventSpec& spec : plan.events) {
        if (spec.role == Role::calls) {
            bytes_a_second += 160 * mebibyte;
        } else if (spec.role != Role::tracking) {
            const bool timer = unit_of(spec.encodings.front().type, spec.encodings.front().config) == "nanoseconds";
            bytes_a_second += sample_bytes(plan) * (spec.frequency != 0 ? spec.frequency
                                                    : timer             ? second / spec.period
                                                                        : assumed_rate);
        }
    }
    const u64 largest = std::clamp(std::bit_floor(512 * mebibyte / cpus), mebibyte / 2, 64 * mebibyte);
    return std::clamp(std::bit_ceil(bytes_a_second / 10), mebibyte / 2, largest) / page_size();
}

/// The role of the ring that an event writes to.
Role channel_role(Role role) { return role == Role::off_cpu ? Role::sampling : role; }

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

EventSet::EventSet(const Plan& plan, const Target& target) : event_count_(plan.events.size()) {
    const size_t fewest = std::bit_ceil(2 * sample_bytes(plan) / page_size() + 1);
    size_t pages = std::max(
        fewest, plan.ring_pages != 0 ? std::bit_ceil(plan.ring_pages) : suitable_pages(plan, target.cpus.size()));
    for (; !open_all(plan, target, pages); pages /= 2) {
        if (pages / 2 < fewest)
            fail("cannot map the sample buffers within the locked-memory limit; {}", locked_memory_remedy());
        cramped_ = true;
    }
    if (opened_.empty()) fail("there is nothing to sample: the target has exited, or its CPUs are offline");
    std::stable_partition(channels_.begin(), channels_.end(),
                          [](const Channel& channel) { return channel.role != Role::tracking; });
}

bool EventSet::open_all(const Plan& plan, const Target& target, size_t pages) {
    channels_.clear();
    opened_.clear();
    decoder_ = plan.decoder();
    for (size_t index = 0; index < plan.events.size(); ++index) {
        const size_t ring_pages =
            plan.events[index].role == Role::tracking ? std::clamp<size_t>(pages / 8, 16, 512) : pages;
        for (const Encoding& encoding : plan.events[index].encodings) {
            if (!open_encoding(plan, index, encoding, target, ring_pages)) return false;
        }
    }
    return true;
}

bool EventSet::open_encoding(const Plan& plan, size_t index, const Encoding& encoding, const Target& target,
                             size_t pages) {
    const EventSpec& spec = plan.events[index];
    // A process may map its code on any CPU, and before it joins the cgroup.
    const bool tracking = spec.role == Role::tracking;
    const bool in_cgroup = target.cgroup >= 0 && !tracking;
    // An inherited copy would lose its filter and trace the whole kernel, so calls are always taken per CPU.
    const bool per_cpu = target.threads.empty() || spec.role == Role::calls;
    const std::vector<i32> threads = per_cpu    ? std::vector<i32>{-1}
                                     : tracking ? target.tracked_threads
                                                : target.threads;

    perf_event_attr attributes = attributes_for(plan, spec, encoding);
    attributes.inherit = !per_cpu && (target.descendants || tracking) ? 1 : 0;
    // A wait may begin before the delay ends, and is known only from its beginning.
    const bool delayed = target.delayed && !tracking && spec.role != Role::off_cpu;
    attributes.enable_on_exec = !per_cpu && target.start_on_exec && !delayed ? 1 : 0;
    attributes.watermark = 1;
    attributes.wakeup_watermark = static_cast<u32>(pages * page_size() / 4);
    for (const u32 cpu : tracking ? online_cpus({}) : target.cpus) {
        if (!encoding.cpus.empty() && !std::binary_search(encoding.cpus.begin(), encoding.cpus.end(), cpu)) continue;
        for (const i32 thread : threads) {
            Descriptor event = open_event(attributes, in_cgroup ? target.cgroup : thread, static_cast<int>(cpu),
                                          in_cgroup ? PERF_FLAG_PID_CGROUP : 0);
            // The thread has exited, or the CPU has gone offline.
            if (!event && (errno == ESRCH || errno == ENODEV)) continue;
            // The kernel hands this controller down by itself, but only once any has been enabled, as systemd does.
            if (!event && errno == ENOENT && in_cgroup)
                fail(
                    "the cgroup has no perf_event controller; run `echo +pids | sudo tee "
                    "/sys/fs/cgroup/cgroup.subtree_control`, or name one in cgroup v1's perf_event hierarchy");
            if (!event) refuse(spec, thread, errno);
            if (!spec.filter.empty() && ioctl(event.get(), PERF_EVENT_IOC_SET_FILTER, spec.filter.c_str()) != 0) {
                fail("the kernel refused the filter {}: {}", spec.filter, describe_errno());
            }
            if (!attach(event, cpu, channel_role(spec.role), pages)) return false;
            u64 id = 0;
            ioctl(event.get(), PERF_EVENT_IOC_ID, &id);
            decoder_.add_id(id, index);
            opened_.push_back({std::move(event), index, attributes.enable_on_exec != 0, delayed});
        }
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
    std::optional<Ring> ring = Ring::map(event, pages);
    if (!ring && errno != EPERM && errno != ENOMEM) fail("cannot map a sample buffer: {}", describe_errno());
    if (ring) channels_.push_back({cpu, role, std::move(*ring), {event.get()}});
    return ring.has_value();
}

void EventSet::enable() {
    // The tracking event is last, and must be running before there is a sample to explain.
    for (auto event = opened_.rbegin(); event != opened_.rend(); ++event) {
        if (!std::exchange(event->waits_for_exec, false) && !event->delayed)
            ioctl(event->descriptor.get(), PERF_EVENT_IOC_ENABLE, 0);
    }
}

void EventSet::enable_delayed() {
    for (const Opened& event : opened_) {
        if (event.delayed) ioctl(event.descriptor.get(), PERF_EVENT_IOC_ENABLE, 0);
    }
}

void EventSet::disable() {
    for (const Opened& event : opened_) ioctl(event.descriptor.get(), PERF_EVENT_IOC_DISABLE, 0);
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

void EventSet::drain(const std::function<std::shared_ptr<StackLoan>(Bytes, Role)>& consume,
                     const Ring::Recall& recall) {
    for (Channel& channel : channels_)
        channel.ring.drain([&](Bytes record) { return consume(record, channel.role); }, recall);
}

std::vector<EventSet::Totals> EventSet::totals() const {
    std::vector<Totals> totals(event_count_);
    for (const Opened& event : opened_) {
        Totals own;
        if (read(event.descriptor.get(), &own, sizeof own) <= 0) continue;
        totals[event.event].count += own.count;
        totals[event.event].lost += own.lost;
    }
    return totals;
}

}  // namespace kprof::events
