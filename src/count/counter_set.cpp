#include "count/counter_set.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>

#include "events/attributes.hpp"
#include "events/event_parser.hpp"
#include "events/permissions.hpp"
#include "events/sysfs_events.hpp"

namespace kprof::count {
namespace {

bool is_among(const std::vector<u32>& cpus, int cpu) {
    return std::find(cpus.begin(), cpus.end(), static_cast<u32>(cpu)) != cpus.end();
}

bool has_hardware_counters() {
    events::EventSpec cycles = events::parse_events("cycles:u").front();
    return static_cast<bool>(events::open_event(events::counting_attributes(cycles, cycles.encodings.front()), 0, -1));
}

}  // namespace

CounterSet::CounterSet(std::span<Counter> counters, const events::Target& target)
    : counters_(counters), target_(target) {
    for (const i32 thread : target.threads) sites_.push_back({.thread = thread});
    for (const u32 cpu : target.threads.empty() ? events::online_cpus({}) : std::vector<u32>()) {
        if (is_among(target.cpus, static_cast<int>(cpu))) sites_.push_back({.cpu = static_cast<int>(cpu)});
    }
    for (size_t position = 0; position < counters.size(); ++position) {
        if (counters[position].obstacle != Obstacle::none) continue;
        const size_t opened_before = opened_.size();
        const auto leaders_before = leaders_;
        if (const int error = open_everywhere(position)) {
            opened_.resize(opened_before);
            leaders_ = leaders_before;
            explain(counters[position], error);
        }
    }
}

Descriptor CounterSet::open_at(const events::EventSpec& spec, const events::Encoding& encoding, const Site& site,
                               int leader) const {
    perf_event_attr attributes = events::counting_attributes(spec, encoding);
    if (site.cpu < 0 && target_.descendants) attributes.inherit = 1;
    // A group starts and stops with its leader.
    if (leader >= 0) attributes.disabled = 0;
    if (leader < 0 && target_.start_on_exec) attributes.enable_on_exec = 1;
    const bool in_cgroup = target_.cgroup >= 0;
    return events::open_event(attributes, in_cgroup ? target_.cgroup : site.thread, site.cpu,
                              in_cgroup ? PERF_FLAG_PID_CGROUP : 0, leader);
}

int CounterSet::open_everywhere(size_t counter) {
    const events::EventSpec& spec = counters_[counter].spec;
    for (size_t position = 0; position < sites_.size(); ++position) {
        const Site& site = sites_[position];
        for (const events::Encoding& encoding : spec.encodings) {
            if (site.cpu >= 0 && !encoding.cpus.empty() && !is_among(encoding.cpus, site.cpu)) continue;
            const std::tuple group(spec.group, position, site.cpu < 0 ? encoding.cpus : std::vector<u32>());
            const auto leader = leaders_.find(group);
            const bool leads = leader == leaders_.end();
            Descriptor event = open_at(spec, encoding, site, leads ? -1 : leader->second);
            const int error = errno;
            // The thread has exited.
            if (!event && error == ESRCH) continue;
            if (!event) return !leads && open_at(spec, encoding, site, -1) ? E2BIG : error;
            if (leads && spec.group != 0) leaders_[group] = event.get();
            opened_.push_back({std::move(event), counter, position, leads});
        }
    }
    return 0;
}

void CounterSet::explain(Counter& counter, int error) const {
    if (error == EMFILE || error == ENFILE)
        fail("cannot open {} for every thread or CPU: {}; raise `ulimit -Hn`", counter.spec.name,
             describe_errno(error));
    const u32 type = counter.spec.encodings.front().type;
    counter.obstacle = Obstacle::not_supported;
    if (error == EACCES || error == EPERM) {
        counter.obstacle = Obstacle::not_permitted;
        counter.reason = {target_.start_on_exec || target_.threads.empty()
                              ? events::Permissions::read().explain(events::Access::whole_system, error)
                              : "the target belongs to another user or is protected; run kprof with sudo"};
    } else if (error == E2BIG) {
        counter.obstacle = Obstacle::not_counted;
        counter.reason = {"the hardware can't count it together with the rest of its group", "make the group smaller"};
    } else if (error == ENOENT && type == PERF_TYPE_SOFTWARE && target_.cgroup >= 0) {
        counter.reason = {"the cgroup has no perf_event controller"};
    } else if (type >= PERF_TYPE_MAX && !target_.threads.empty()) {
        counter.reason = {fmt::format("the kernel refused it ({})", describe_errno(error)),
                          "it may be counted only for whole CPUs, with -a"};
    } else if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT || type >= PERF_TYPE_MAX ||
               has_hardware_counters()) {
        counter.reason = {fmt::format("this processor or kernel doesn't offer it ({})", describe_errno(error))};
    } else {
        counter.reason = {"this machine has no hardware counters, as is usual for virtual ones"};
    }
}

void CounterSet::start() {
    for (const Opened& event : opened_) {
        if (event.leads && !target_.start_on_exec) ioctl(event.descriptor.get(), PERF_EVENT_IOC_ENABLE, 0);
    }
}

void CounterSet::stop() {
    for (const Opened& event : opened_) {
        if (event.leads) ioctl(event.descriptor.get(), PERF_EVENT_IOC_DISABLE, 0);
    }
}

std::vector<CounterSet::Reading> CounterSet::read() const {
    // On a hybrid processor a thread has an event for each kind of core, all enabled wherever it runs.
    std::map<std::pair<size_t, size_t>, events::EventSet::Totals> by_site;
    for (const Opened& event : opened_) {
        events::EventSet::Totals own;
        if (::read(event.descriptor.get(), &own, sizeof own) <= 0)
            fail("cannot read the count of {}: {}", counters_[event.counter].spec.name, describe_errno());
        events::EventSet::Totals& sum = by_site[{event.counter, event.site}];
        sum = {sum.count + own.count, std::max(sum.enabled, own.enabled), sum.running + own.running};
    }
    std::vector<Reading> readings(counters_.size());
    std::vector<double> covered(counters_.size());
    for (const auto& [place, totals] : by_site) {
        const auto [counter, site] = place;
        const std::vector<events::Encoding>& encodings = counters_[counter].spec.encodings;
        // While the thread was on another kind of core, there was nothing for it to count.
        const bool is_for_some_cores = sites_[site].cpu < 0 && encodings.size() == 1 && !encodings.front().cpus.empty();
        const auto running = static_cast<double>(std::min(totals.running, totals.enabled));
        const double enabled = is_for_some_cores ? running : static_cast<double>(totals.enabled);
        Reading& reading = readings[counter];
        reading.enabled += enabled;
        reading.running += running;
        if (running == 0) continue;
        reading.count += static_cast<double>(totals.count) * (enabled / running);
        covered[counter] += enabled;
    }
    for (size_t counter = 0; counter < readings.size(); ++counter) {
        Reading& reading = readings[counter];
        if (covered[counter] > 0) reading.count = std::round(reading.count * (reading.enabled / covered[counter]));
        reading.is_scaled = reading.running < reading.enabled;
    }
    return readings;
}

}  // namespace kprof::count
