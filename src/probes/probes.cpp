#include "probes/probes.hpp"

#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <set>

#include "base/bpf_calls.hpp"
#include "base/text.hpp"
#include "events/attributes.hpp"
#include "events/sysfs_events.hpp"

namespace kprof::probes {
namespace {

Descriptor require(Descriptor descriptor) {
    if (!descriptor)
        fail("--time-calls needs BPF, which the kernel refuses: {}; run kprof as root, outside a sandbox",
             describe_errno());
    return descriptor;
}

Descriptor create_outlet(const SystemRoots& roots) {
    return require(create_bpf_array(BPF_MAP_TYPE_PERF_EVENT_ARRAY, events::present_cpus(roots).back() + 1));
}

ProcessName own_name(const SystemRoots& roots) {
    struct stat space {};
    stat((roots.proc + "/self/ns/pid").c_str(), &space);
    // The kernel has a coding of its own for devices.
    return {u64{major(space.st_dev)} << 20 | minor(space.st_dev), space.st_ino, getpid()};
}

/// Nothing, with errno set, if the kernel refuses that place.
Descriptor set_probe(const Site& site, const Descriptor& program, const SystemRoots& roots) {
    const char* kind = site.file.empty() ? "kprobe" : "uprobe";
    const auto type = events::pmu_type(roots, kind);
    if (!type) fail("this kernel has no {}s, which --time-calls needs", kind);
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = static_cast<u32>(*type);
    attributes.config = site.is_after_return ? 1 : 0;
    attributes.config1 = site.file.empty() ? 0 : reinterpret_cast<uintptr_t>(site.file.c_str());
    attributes.config2 = site.place;
    Descriptor probe = events::open_event(attributes, -1, static_cast<int>(events::online_cpus(roots).front()));
    return probe && ioctl(probe.get(), PERF_EVENT_IOC_SET_BPF, program.get()) == 0 ? std::move(probe) : Descriptor();
}

}  // namespace

Probes::Probes(const Sites& sites, const SystemRoots& roots, bool sees_self)
    : brief_(create_outlet(roots)), with_stacks_(create_outlet(roots)), warnings_(sites.warnings()) {
    // Otherwise the work on each hit of malloc would cause more of them.
    const std::optional<ProcessName> self = sees_self ? std::nullopt : std::optional(own_name(roots));
    std::vector<Descriptor> by_site(sites.sites.size());
    std::set<u32> lacking_returns;
    std::set<u32> refused;
    std::string reason;
    for (u32 number = 0; number < sites.sites.size(); ++number) {
        const Site& site = sites.sites[number];
        const auto [kind, function] = site.meanings.front();
        if ((site.is_spare && !lacking_returns.contains(function)) || (site.file.empty() && refused.contains(function)))
            continue;
        const std::vector<bpf_insn> code =
            program_for(site, number, {brief_.get(), with_stacks_.get()}, site.file.empty() ? std::nullopt : self);
        const Descriptor program = require(load_bpf_program(BPF_PROG_TYPE_KPROBE, code, "kprof_probe"));
        if ((by_site[number] = set_probe(site, program, roots))) continue;
        if (site.file.empty() && !site.is_after_return && kind == Meaning::Kind::returns) {
            lacking_returns.insert(function);
            continue;
        }
        reason = describe_errno();
        for (const Meaning& meaning : site.meanings) refused.insert(meaning.function);
    }
    // With only some of its probes, a function's times would be those of only some of its ways out.
    for (size_t number = 0; number < by_site.size(); ++number) {
        const std::vector<Meaning>& meanings = sites.sites[number].meanings;
        const auto is_wanted = [&refused](const Meaning& meaning) { return !refused.contains(meaning.function); };
        if (by_site[number] && std::any_of(meanings.begin(), meanings.end(), is_wanted))
            probes_.push_back(std::move(by_site[number]));
    }
    if (refused.empty()) return;
    std::vector<std::string> names;
    names.reserve(refused.size());
    for (const u32 function : refused) names.push_back(sites.functions[function].name);
    const std::string sentence = fmt::format("the kernel allows no probe in {} ({})", join(names, ", "), reason);
    if (probes_.empty()) fail("{}", sentence);
    warnings_.add(sentence + ", so those calls are not timed");
}

void Probes::connect(const events::EventSet& events) const {
    for (const auto& [outlet, role] :
         {std::pair(&brief_, events::Role::timing), {&with_stacks_, events::Role::timed_stacks}}) {
        for (const auto& [cpu, event] : events.descriptors_of(role)) {
            bpf_attr entry = blank_attributes();
            entry.map_fd = static_cast<u32>(outlet->get());
            entry.key = reinterpret_cast<uintptr_t>(&cpu);
            entry.value = reinterpret_cast<uintptr_t>(&event);
            if (call_bpf(BPF_MAP_UPDATE_ELEM, entry) != 0)
                fail("cannot connect the probes to CPU {}: {}", cpu, describe_errno());
        }
    }
}

}  // namespace kprof::probes
