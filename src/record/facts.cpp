#include "record/facts.hpp"

#include <fmt/ranges.h>
#include <sys/utsname.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "events/sysfs_events.hpp"
#include "kernel/identity.hpp"
#include "profile/namesakes.hpp"

namespace kprof::record {
namespace {

/// AArch64 has only numbers, for the maker and the design.
std::string name_of_core(u64 maker, u64 part) {
    static const std::map<std::pair<u64, u64>, std::string> cores{
        {{0x41, 0xd03}, "Cortex-A53"},  {{0x41, 0xd05}, "Cortex-A55"},  {{0x41, 0xd07}, "Cortex-A57"},
        {{0x41, 0xd08}, "Cortex-A72"},  {{0x41, 0xd0b}, "Cortex-A76"},  {{0x41, 0xd0c}, "Neoverse N1"},
        {{0x41, 0xd40}, "Neoverse V1"}, {{0x41, 0xd49}, "Neoverse N2"}, {{0x41, 0xd4f}, "Neoverse V2"},
        {{0x41, 0xd84}, "Neoverse V3"}, {{0x41, 0xd8e}, "Neoverse N3"}};
    const auto known = cores.find({maker, part});
    return known != cores.end() ? "Arm " + known->second
                                : fmt::format("implementer {:#04x}, part {:#05x}", maker, part);
}

std::string processor_name(const SystemRoots& roots) {
    // Each further processor in this file costs the kernel time.
    const Descriptor file = open_regular(roots.proc + "/cpuinfo");
    const std::string start = file ? read_at(file, 0, 2048) : "";
    u64 maker = 0;
    for (const std::string_view line : split(start, '\n')) {
        const std::string_view value = trim(line.substr(line.find(':') + 1));
        if (line.starts_with("model name")) return std::string(value);
        if (line.starts_with("CPU implementer")) maker = parse_unsigned(value, 0).value_or(0);
        if (line.starts_with("CPU part")) return name_of_core(maker, parse_unsigned(value, 0).value_or(0));
    }
    return "";
}

std::string describe_command(const std::vector<std::string>& words) {
    std::string line = join(words, " ");
    if (line.size() <= limits::name_bytes) return line;
    constexpr size_t kept = limits::name_bytes / 2;
    return fmt::format("{} [and {} more bytes]", line.substr(0, kept), line.size() - kept);
}

}  // namespace

std::string describe_scope(const Scope& scope) {
    std::vector<std::string> parts;
    if (scope.is_command()) parts.emplace_back("the command and its descendants");
    if (scope.is_per_cpu()) parts.push_back(scope.cgroup.empty() ? "the whole system" : "cgroup " + scope.cgroup);
    if (!scope.pids.empty()) parts.push_back(fmt::format("pid {}", fmt::join(scope.pids, ",")));
    if (!scope.tids.empty()) parts.push_back(fmt::format("tid {}", fmt::join(scope.tids, ",")));
    if (!scope.cpus.empty()) parts.push_back(fmt::format("on CPU {}", fmt::join(scope.cpus, ",")));
    return join(parts, ", ");
}

std::vector<collect::EventUse> event_uses(const events::Plan& plan) {
    // The profile has the plan's events in order, but for the last ones, which have no samples of their own.
    std::vector<collect::EventUse> uses;
    EventId waits = 0;
    for (const events::EventSpec& spec : plan.events) {
        if (spec.role == events::Role::off_cpu && !spec.is_brief) waits = static_cast<EventId>(uses.size());
        uses.push_back({.role = spec.role,
                        .event = spec.is_brief ? waits : static_cast<EventId>(uses.size()),
                        .expects_user_frames = plan.call_graph != events::CallGraph::none,
                        .has_python_walks = plan.can_tap(spec),
                        .has_brief_copies = spec.is_brief,
                        .feeds_wall = uses.size() == plan.timer_for_wall,
                        .fields = spec.fields,
                        .is_of_user_space = !spec.kernel,
                        .is_of_kernel = !spec.user,
                        .is_precise = spec.precision != 0});
    }
    return uses;
}

Profile describe_recording(const Options& options, const events::Plan& plan) {
    utsname machine{};
    uname(&machine);
    const auto identity = kernel::Identity::running(options.roots);
    Origin origin{
        .facts = {
            {"recorder", "kprof " KPROF_VERSION},
            {"command", describe_command(options.command)},
            {"target", describe_scope(options.scope)},
            {"call_graph", plan.call_graph == events::CallGraph::dwarf  ? fmt::format("dwarf,{}", plan.stack_bytes)
                           : plan.call_graph == events::CallGraph::none ? "none"
                                                                        : "fp"},
            {"count_calls", join(options.request.count_calls, ",")},
            {"time_calls", join(options.request.time_calls, ",")},
            {"rotate", options.part_length != 0 ? format_number(static_cast<double>(options.part_length) / 1e9) : ""},
            {"host", machine.nodename},
            {"architecture", machine.machine},
            {"processor", processor_name(options.roots)},
            {"cpus", std::to_string(events::online_cpus(options.roots).size())},
            {"kernel_release", identity.release},
            {"kernel_version", identity.version},
            {"kernel_build_id", identity.build_id},
        }};
    std::erase_if(origin.facts, [](const auto& fact) { return fact.second.empty(); });

    Profile profile{.origins = {origin}, .warnings = plan.warnings};
    if (options.delay != 0)
        profile.warnings.add(fmt::format("the first {} were not sampled, as -D asked",
                                         format_duration(static_cast<double>(options.delay))));
    for (const events::EventSpec& spec : plan.events) {
        const events::Encoding& encoding = spec.encodings.front();
        if (spec.role == events::Role::off_cpu && !spec.is_brief)
            profile.events.push_back({.name = spec.name, .unit = "nanoseconds", .kind = EventKind::waiting});
        if (spec.role == events::Role::calls) profile.events.push_back(Event::counted_calls());
        if (spec.role == events::Role::timing) profile.events.push_back(Event::timed_calls());
        if (spec.role == events::Role::timed_stacks) profile.events.push_back(Event::unpaired_calls());
        if (spec.role != events::Role::sampling) continue;
        profile.events.push_back({spec.name, events::unit_of(encoding.type, encoding.config), spec.frequency,
                                  spec.period, spec.user, spec.kernel});
        profile.events.back().filter = spec.filter;
    }
    if (profile.times_calls()) profile.events.push_back(Event::recursion_in_calls());
    if (plan.timer_for_wall) {
        profile.events.push_back(
            {.name = std::string(runnable_event), .unit = "nanoseconds", .kind = EventKind::waiting});
        profile.events.push_back({.name = std::string(wall_event), .unit = "nanoseconds", .kind = EventKind::elapsed});
    }
    tell_events_apart(profile.events, profile.warnings);
    return profile;
}

}  // namespace kprof::record
