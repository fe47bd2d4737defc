#include "support/raw_records.hpp"

#include <fcntl.h>

#include "events/event_set.hpp"
#include "events/sysfs_events.hpp"
#include "record/workload.hpp"
#include "unwind/unwinder.hpp"

namespace kprof::test {

RawRecords record_raw(const std::vector<std::string>& command, bool with_chains) {
    const record::OwnProcess state;
    const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
    const events::Plan plan = events::negotiate({.events = {"cpu-clock"},
                                                 .frequency = 3000,
                                                 .kernel = false,
                                                 .user_registers = unwind::sampled_registers(),
                                                 .user_chains = with_chains});
    record::Descendants descendants("/proc");
    record::Workload workload(command, state, {.output = nowhere.get()}, descendants);
    events::EventSet events(plan, {.threads = {workload.pid()},
                                   .tracked_threads = {workload.pid()},
                                   .cpus = events::online_cpus({}),
                                   .start_on_exec = true});
    workload.release();
    RawRecords raw{events.decoder()};
    for (bool running = true; running; poll(nullptr, 0, 5)) {
        running = !workload.poll();
        events.drain({[&raw](Bytes bytes, events::Role) {
            raw.records.emplace_back(bytes);
            return nullptr;
        }});
    }
    std::stable_sort(raw.records.begin(), raw.records.end(),
                     [&raw](Bytes a, Bytes b) { return raw.decoder.time(a) < raw.decoder.time(b); });
    return raw;
}

}  // namespace kprof::test
