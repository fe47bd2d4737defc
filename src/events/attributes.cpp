#include "events/attributes.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

#include "base/processor.hpp"

namespace kprof::events {
namespace {

/// The kernel shortens the stack's copy to fit a record's 64 KiB, and then adds these registers regardless.
void add_link_register(perf_event_attr& attributes, u64 longest_chain) {
    constexpr u64 largest_record = 65528;
    const u64 rest = 512 + 8 * (longest_chain + 8);
    if (rest > largest_record / 2) return;
    attributes.sample_type |= PERF_SAMPLE_REGS_INTR;
    attributes.sample_regs_intr = Layout::only_link_register;
    attributes.sample_stack_user = std::min(attributes.sample_stack_user, static_cast<u32>(largest_record - rest));
}

}  // namespace

perf_event_attr counting_attributes(const EventSpec& spec, const Encoding& encoding) {
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = encoding.type;
    attributes.config = encoding.config;
    attributes.config1 = encoding.config1;
    attributes.config2 = encoding.config2;
    attributes.disabled = 1;
    attributes.exclude_user = spec.user ? 0 : 1;
    attributes.exclude_kernel = spec.kernel ? 0 : 1;
    attributes.exclude_hv = spec.user && spec.kernel ? 0 : 1;
    attributes.exclude_guest = spec.without_guests ? 1 : 0;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    return attributes;
}

perf_event_attr attributes_for(const Plan& plan, const EventSpec& spec, const Encoding& encoding) {
    perf_event_attr attributes = counting_attributes(spec, encoding);
    attributes.precise_ip = spec.precision & 3;
    attributes.use_clockid = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    attributes.sample_id_all = 1;
    if (plan.counts_losses) attributes.read_format |= format_lost;
    attributes.sample_type =
        PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    attributes.freq = spec.frequency != 0 ? 1 : 0;
    attributes.sample_period = spec.frequency != 0 ? spec.frequency : spec.period;
    // With a fixed period, asking for it would make the kernel sample every single software event.
    // A timer's never varies, except where the kernel adds skipped periods to a later sample, which wasn't in them.
    if (spec.frequency != 0 && !is_timer(spec)) attributes.sample_type |= PERF_SAMPLE_PERIOD;

    if (is_of_calls(spec.role) || !spec.fields.empty()) attributes.sample_type |= PERF_SAMPLE_RAW;

    if (spec.role == Role::tracking) {
        attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = attributes.task = 1;
        attributes.build_id = plan.reports_build_ids ? 1 : 0;
        attributes.ksymbol = plan.reports_kernel_symbols && plan.samples_kernel() ? 1 : 0;
    } else if (spec.role == Role::switches) {
        attributes.context_switch = 1;
    } else if (spec.role == Role::calls) {
        // The kernel insists on this for ftrace's events, chain or no chain.
        attributes.exclude_callchain_user = 1;
    } else if (plan.call_graph != CallGraph::none && spec.role != Role::timing) {
        attributes.sample_type |= PERF_SAMPLE_CALLCHAIN;
        // Newer kernels ask permission for the kernel's part of the chain even where it would be empty.
        attributes.exclude_callchain_kernel = attributes.exclude_kernel;
        // A precise sample's own address may be an earlier one than that of its stack, which the chain has.
        attributes.exclude_callchain_user = plan.user_chains || spec.precision != 0 ? 0 : 1;
        if (plan.user_registers != 0) {
            attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
            attributes.sample_regs_user = plan.user_registers;
            attributes.sample_stack_user =
                spec.is_brief ? std::min(brief_stack_bytes, plan.stack_bytes) : plan.stack_bytes;
        }
        if (this_processor == Processor::aarch64 && spec.kernel && spec.role == Role::sampling &&
            encoding.type != PERF_TYPE_TRACEPOINT)
            add_link_register(attributes, plan.longest_chain);
    } else if (takes_counter(spec) && !spec.kernel) {
        // For the address in user space of a sample that has skidded into the kernel.
        attributes.sample_type |= PERF_SAMPLE_CALLCHAIN;
        attributes.exclude_callchain_kernel = 1;
        attributes.sample_max_stack = 1;
    }
    return attributes;
}

Descriptor open_event(perf_event_attr attributes, int pid, int cpu, unsigned long flags, int leader) {
    return Descriptor(
        static_cast<int>(syscall(SYS_perf_event_open, &attributes, pid, cpu, leader, flags | PERF_FLAG_FD_CLOEXEC)));
}

}  // namespace kprof::events
