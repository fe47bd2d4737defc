#include "events/generic_events.hpp"

#include <fmt/format.h>
#include <linux/perf_event.h>

#include <array>

namespace kprof::events {
namespace {

/// On hybrid processors the upper half of a generic event's config selects the PMU.
u64 without_pmu(u32 type, u64 config) {
    return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE ? config & 0xffffffff : config;
}

void add_cache_events(std::vector<GenericEvent>& events) {
    // Indexed by the kernel's numbers for caches and operations.
    const std::array<std::pair<const char*, const char*>, 7> caches{{{"L1-dcache", "level 1 data cache"},
                                                                     {"L1-icache", "level 1 instruction cache"},
                                                                     {"LLC", "last-level cache"},
                                                                     {"dTLB", "data TLB"},
                                                                     {"iTLB", "instruction TLB"},
                                                                     {"branch", "branch predictor"},
                                                                     {"node", "local memory node"}}};
    const std::array<std::pair<const char*, const char*>, 3> operations{
        {{"load", "loads"}, {"store", "stores"}, {"prefetch", "prefetches"}}};
    for (u64 cache = 0; cache < caches.size(); ++cache) {
        for (u64 operation = 0; operation < operations.size(); ++operation) {
            const auto [name, place] = caches[cache];
            const auto [one, many] = operations[operation];
            const u64 config = cache | operation << 8;
            events.push_back({fmt::format("{}-{}", name, many), "", PERF_TYPE_HW_CACHE, config,
                              fmt::format("All {} in the {}", many, place)});
            events.push_back({fmt::format("{}-{}-misses", name, one), "", PERF_TYPE_HW_CACHE, config | u64{1} << 16,
                              fmt::format("The {} that miss the {}", many, place)});
        }
    }
}

std::vector<GenericEvent> make_events() {
    constexpr u32 hardware = PERF_TYPE_HARDWARE;
    constexpr u32 software = PERF_TYPE_SOFTWARE;
    std::vector<GenericEvent> events{
        {"cycles", "cpu-cycles", hardware, PERF_COUNT_HW_CPU_CYCLES, "Core cycles while not halted"},
        {"instructions", "", hardware, PERF_COUNT_HW_INSTRUCTIONS, "Retired instructions"},
        {"cache-references", "", hardware, PERF_COUNT_HW_CACHE_REFERENCES, "Accesses, usually to the last-level cache"},
        {"cache-misses", "", hardware, PERF_COUNT_HW_CACHE_MISSES, "Misses, usually of the last-level cache"},
        {"branches", "branch-instructions", hardware, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "Retired branches"},
        {"branch-misses", "", hardware, PERF_COUNT_HW_BRANCH_MISSES, "Mispredicted branches"},
        {"bus-cycles", "", hardware, PERF_COUNT_HW_BUS_CYCLES, "Bus cycles"},
        {"stalled-cycles-frontend", "idle-cycles-frontend", hardware, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND,
         "Cycles without an instruction to issue"},
        {"stalled-cycles-backend", "idle-cycles-backend", hardware, PERF_COUNT_HW_STALLED_CYCLES_BACKEND,
         "Cycles waiting for execution or memory"},
        {"ref-cycles", "", hardware, PERF_COUNT_HW_REF_CPU_CYCLES, "Cycles at the nominal clock rate"},
        {"cpu-clock", "", software, PERF_COUNT_SW_CPU_CLOCK, "Time on a CPU, by timer"},
        {"task-clock", "", software, PERF_COUNT_SW_TASK_CLOCK, "The running task's time, by timer"},
        {"page-faults", "faults", software, PERF_COUNT_SW_PAGE_FAULTS, "Page faults"},
        {"context-switches", "cs", software, PERF_COUNT_SW_CONTEXT_SWITCHES, "Switches away from a task"},
        {"cpu-migrations", "migrations", software, PERF_COUNT_SW_CPU_MIGRATIONS, "Moves of a task to another CPU"},
        {"minor-faults", "", software, PERF_COUNT_SW_PAGE_FAULTS_MIN, "Page faults that need no I/O"},
        {"major-faults", "", software, PERF_COUNT_SW_PAGE_FAULTS_MAJ, "Page faults that need I/O"},
        {"alignment-faults", "", software, PERF_COUNT_SW_ALIGNMENT_FAULTS,
         "Unaligned accesses that the kernel handled"},
        {"emulation-faults", "", software, PERF_COUNT_SW_EMULATION_FAULTS, "Instructions that the kernel emulated"},
    };
    add_cache_events(events);
    return events;
}

}  // namespace

const std::vector<GenericEvent>& generic_events() {
    static const std::vector<GenericEvent> events = make_events();
    return events;
}

const GenericEvent* find_generic_event(std::string_view name) {
    for (const GenericEvent& event : generic_events()) {
        if (event.name == name || (!name.empty() && event.alias == name)) return &event;
    }
    return nullptr;
}

std::string name_of_event(u32 type, u64 config) {
    for (const GenericEvent& event : generic_events()) {
        if (event.type == type && event.config == without_pmu(type, config)) return event.name;
    }
    if (type == PERF_TYPE_SOFTWARE && config == PERF_COUNT_SW_DUMMY) return "dummy";
    return type == PERF_TYPE_RAW ? fmt::format("r{:x}", config) : fmt::format("type{}/config={:#x}/", type, config);
}

std::string unit_of(u32 type, u64 config) {
    const std::string name = name_of_event(type, config);
    return name.ends_with("-clock") ? "nanoseconds" : name == "cycles" ? "cycles" : "count";
}

bool is_timer(const EventSpec& spec) {
    return unit_of(spec.encodings.front().type, spec.encodings.front().config) == "nanoseconds";
}

}  // namespace kprof::events
