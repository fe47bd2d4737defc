#include "count/counter_set.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>

#include "events/attributes.hpp"
#include "events/counters.hpp"
#include "events/event_parser.hpp"
#include "events/permissions.hpp"
#include "events/sysfs_events.hpp"

namespace kprof::count {
namespace {

bool is_among(const std::vector<u32>& cpus, int cpu) {
    return std::find(cpus.begin(), cpus.end(), static_cast<u32>(cpu)) != cpus.end();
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
        const auto attempt = [&](const events::EventSpec& form) {
            const size_t opened_before = opened_.size();
            const auto leaders_before = leaders_;
            const int error = open_everywhere(position, form);
            if (error != 0) {
                opened_.resize(opened_before);
                leaders_ = leaders_before;
            }
            return error;
        };
        counters[position].spec.precision = 0;
        if (const int error = events::find_accepted_form(counters[position].spec, attempt))
            explain(counters[position], error);
    }
}

Descriptor CounterSet::open_at(const events::EventSpec& spec, const events::Encoding& encoding, const Site& site,
                               int leader) const {
    perf_event_attr attributes = events::counting_attributes(spec, encoding);
    if (site.thread >= 0 && target_.descendants) attributes.inherit = 1;
    // A group starts and stops with its leader.
    if (leader >= 0) attributes.disabled = 0;
    if (leader < 0 && target_.start_on_exec) attributes.enable_on_exec = 1;
    const bool in_cgroup = target_.cgroup >= 0;
    return events::open_event(attributes, in_cgroup ? target_.cgroup : site.thread, site.cpu,
                              in_cgroup ? PERF_FLAG_PID_CGROUP : 0, leader);
}

int CounterSet::open_everywhere(size_t counter, const events::EventSpec& spec) {
    for (size_t position = 0; position < sites_.size(); ++position) {
        const Site& site = sites_[position];
        for (const events::Encoding& encoding : spec.encodings) {
            if (site.cpu >= 0 && !encoding.runs_on(static_cast<u32>(site.cpu))) continue;
            const bool is_split = site.cpu < 0 && encoding.goes_by_cpu;
            for (const u32 cpu : is_split ? encoding.cpus : std::vector{static_cast<u32>(site.cpu)}) {
                if (const int error =
                        open_one({{}, counter, position}, spec, encoding, {site.thread, static_cast<int>(cpu)}))
                    return error;
            }
        }
        if (site.cpu >= 0 || !spec.is_for_some_cores) continue;
        const events::EventSpec clock{.encodings = {{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY}}, .kernel = false};
        for (const u32 cpu : spec.encodings.front().cpus) {
            if (const int error = open_one({.counter = counter, .site = position, .is_clock = true}, clock,
                                           clock.encodings.front(), {site.thread, static_cast<int>(cpu)}))
                return error;
        }
    }
    return 0;
}

int CounterSet::open_one(Opened event, const events::EventSpec& spec, const events::Encoding& encoding,
                         const Site& site) {
    const std::tuple group(spec.group, event.site,
                           site.cpu < 0 ? encoding.cpus : std::vector{static_cast<u32>(site.cpu)});
    const auto leader = leaders_.find(group);
    event.leads = leader == leaders_.end();
    event.descriptor = open_at(spec, encoding, site, event.leads ? -1 : leader->second);
    const int error = errno;
    // The thread has exited.
    if (!event.descriptor && error == ESRCH) return 0;
    if (!event.descriptor) return !event.leads && open_at(spec, encoding, site, -1) ? E2BIG : error;
    if (event.leads && spec.group != 0) leaders_[group] = event.descriptor.get();
    opened_.push_back(std::move(event));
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
    } else if (error == EBUSY ||
               (events::takes_counter(counter.spec) && type < PERF_TYPE_MAX && events::means_no_counter(error) &&
                !events::can_sample(events::parse_events("cycles").front()))) {
        counter.reason = {events::explain_refusal_of_counter(error)};
    } else {
        counter.reason = {fmt::format("this processor or kernel doesn't offer it ({})", describe_errno(error))};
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
        // While a thread is on another kind of core, there is nothing for such an event to count.
        const bool has_clocks = sites_[event.site].cpu < 0 && counters_[event.counter].spec.is_for_some_cores;
        if (event.is_clock) {
            sum.enabled += own.running;
        } else {
            sum = {sum.count + own.count, std::max(sum.enabled, has_clocks ? 0 : own.enabled),
                   sum.running + own.running};
        }
    }
    std::vector<Reading> readings(counters_.size());
    std::vector<double> covered(counters_.size());
    for (const auto& [place, totals] : by_site) {
        const size_t counter = place.first;
        const auto running = static_cast<double>(std::min(totals.running, totals.enabled));
        // Several events and clocks are started and stopped a moment apart.
        const bool is_whole =
            counters_[counter].spec.is_for_some_cores && running >= 0.99 * static_cast<double>(totals.enabled);
        const double enabled = is_whole ? running : static_cast<double>(totals.enabled);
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
