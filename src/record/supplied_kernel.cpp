#include "record/supplied_kernel.hpp"

#include <linux/perf_event.h>
#include <unistd.h>

#include "base/text.hpp"
#include "binary/binary.hpp"
#include "events/event_set.hpp"
#include "events/sysfs_events.hpp"
#include "kernel/slide.hpp"
#include "kernel/vmlinux.hpp"

namespace kprof::record {
namespace {

/// The kernel stack of this thread asleep in nanosleep, innermost first: addresses whose names are known in advance.
std::vector<u64> sample_own_sleep(const SystemRoots& roots) {
    events::Plan plan{.call_graph = events::CallGraph::frame_pointers, .ring_pages = 8, .counts_losses = false};
    plan.events.push_back(
        {.name = "context-switches", .encodings = {{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES}}, .period = 1});
    events::EventSet probe(plan, {.threads = {gettid()}, .cpus = events::online_cpus(roots), .descendants = false});
    probe.enable();
    for (int i = 0; i < 5; ++i) usleep(500);
    probe.disable();

    std::map<std::vector<u64>, int> seen;
    const auto count = [&](Bytes bytes, events::Role) {
        const events::Record record = probe.decoder().decode(bytes);
        const auto* sample = std::get_if<events::SampleRecord>(&record);
        std::vector<u64> chain;
        for (ByteReader in(sample != nullptr ? sample->callchain : Bytes(), std::endian::native); !in.empty();) {
            const u64 entry = in.read<u64>();
            if (entry == static_cast<u64>(PERF_CONTEXT_USER)) break;
            if (entry != static_cast<u64>(PERF_CONTEXT_KERNEL)) chain.push_back(entry - 1);
        }
        ++seen[chain];
        return nullptr;
    };
    probe.drain({count});
    // The odd one out would be a preemption.
    const auto commonest =
        std::max_element(seen.begin(), seen.end(), [](const auto& a, const auto& b) { return a.second < b.second; });
    return commonest == seen.end() ? std::vector<u64>() : commonest->first;
}

bool names_a_sleep(const binary::SymbolTable& symbols, const std::vector<u64>& chain, u64 shift) {
    std::vector<std::string> names;
    for (const u64 address : chain) {
        const binary::Extent* function = symbols.find(address + shift);
        if (function == nullptr) return false;
        names.emplace_back(function->name);
    }
    const std::string path = join(names, " ");
    return !names.empty() && kernel::is_entry_point(names.back()) && contains(path, "schedule") &&
           contains(path, "do_nanosleep") && contains(path, "sys_clock_nanosleep");
}

std::optional<collect::SuppliedKernelNames> from_vmlinux(const Options& options, events::Plan& plan, bool needed) {
    const auto file = kernel::KernelFile::open(options.vmlinux);
    const auto running = kernel::Identity::running(options.roots);
    const std::string doubt = file.verify(running, "running");
    file.require_symbols(running);
    if (!needed) return std::nullopt;
    if (!doubt.empty()) plan.warnings.add(doubt);

    const auto binary = std::make_shared<binary::Binary>(file.elf, nullptr, binary::SymbolTable::Rules::kernel);
    const auto text = kernel::find_base_symbol(*file.elf, "_text");
    const std::vector<u64> chain = sample_own_sleep(options.roots);
    const auto shift =
        chain.empty() ? std::nullopt : kernel::fit_to_entry_points(binary->symbols(), std::span(&chain.back(), 1));
    if (!text || !shift || !names_a_sleep(binary->symbols(), chain, *shift)) {
        fail("cannot tell where {} was loaded; run `sudo sysctl kernel.kptr_restrict=0` and leave out -k",
             options.vmlinux);
    }
    return collect::SuppliedKernelNames{
        [binary](u64 address) { return binary->function_at({address}); }, text->value, {text->value - *shift}};
}

collect::SuppliedKernelNames from_kallsyms(const Options& options) {
    const auto symbols = std::make_shared<const kernel::Kallsyms>(kernel::Kallsyms::load(options.kallsyms));
    if (!names_a_sleep(symbols->core(), sample_own_sleep(options.roots), 0)) {
        throw Error(
            fmt::format("{} is not of the running kernel since its last boot; save /proc/kallsyms again, or use -k",
                        options.kallsyms),
            Error::Kind::wrong_build);
    }
    return collect::SuppliedKernelNames::from(symbols);
}

}  // namespace

std::optional<collect::SuppliedKernelNames> supply_kernel_names(const Options& options, events::Plan& plan) {
    if (options.vmlinux.empty() && options.kallsyms.empty()) return std::nullopt;
    const bool needed = plan.samples_kernel() && !kernel::kallsyms_is_visible(options.roots.proc);
    std::optional<collect::SuppliedKernelNames> names;
    if (!options.kallsyms.empty() && plan.samples_kernel()) names = from_kallsyms(options);
    if (!options.vmlinux.empty()) names = from_vmlinux(options, plan, needed);
    return needed ? names : std::nullopt;
}

}  // namespace kprof::record
