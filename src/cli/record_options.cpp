#include "cli/record_options.hpp"

#include "base/heap.hpp"
#include "cli/query_options.hpp"
#include "record/workload.hpp"

namespace kprof::cli {
namespace {

using Word = const std::string&;

void set_call_graph(events::Request& request, const std::string& word) {
    constexpr u64 largest_copy = 65528;
    if (word == "fp" || word == "none") {
        request.call_graph = word == "fp" ? events::CallGraph::frame_pointers : events::CallGraph::none;
        return;
    }
    if (word != "dwarf" && !word.starts_with("dwarf,")) fail("'{}' is not dwarf, dwarf,BYTES, fp or none", word);
    request.call_graph = events::CallGraph::dwarf;
    request.keeps_stack_bytes = word != "dwarf";
    if (word != "dwarf")
        request.stack_bytes = static_cast<u32>((positive_number(word.substr(6), largest_copy) + 7) / 8 * 8);
}

void add_ids(std::vector<i32>& ids, const std::string& word) {
    for (const std::string& part : split_list(word)) ids.push_back(static_cast<i32>(positive_number(part)));
    if (ids.empty()) fail("the list is empty");
}

void add_waits_and_calls(Verb& verb, events::Request& request) {
    verb.add_flag(0, "off-cpu",
                  "Also record time spent blocked, as the event off-cpu\nThat is the stack at which a thread blocked, "
                  "weighted by the nanoseconds until it ran again. It needs permission to sample the kernel. While a "
                  "CPU switches more than 20,000 times a second, only 2048 bytes of those stacks are copied, unless "
                  "--call-graph gives BYTES.",
                  request.off_cpu);
    verb.add_flag(0, "wall",
                  "Also record where the elapsed time goes (the event wall), and each process with its arguments\nThat "
                  "takes in --off-cpu, and the time spent waiting for a CPU (the event runnable). Arguments can hold "
                  "secrets, and are stored in the trace; `-e wall` records the same without them. It doesn't go with "
                  "-t, -C or -G. See ELAPSED TIME in kprof-report(1).",
                  request.wall);
    verb.add({0, "count-calls", "GLOB",
              "Also count every call of the matching kernel and module functions, by caller; repeatable\nIt needs "
              "root, tracefs and a kernel with `CONFIG_FUNCTION_TRACER`, and doesn't go with -t. A glob that matches "
              "nothing is an error. If records are lost, the counts are reported as lower bounds. Calls keep their "
              "time to the millisecond.",
              [&](Word word) {
                  if (split_list(word).empty()) fail("the glob is empty");
                  for (std::string& glob : split_list(word)) request.count_calls.push_back(std::move(glob));
              }});
    verb.add({0, "time-calls", "[FILE:]GLOB",
              "Also time every call of the matching kernel and module functions, or of those of a program or library; "
              "repeatable\n`kprof report --view calls` shows them. It needs root, and goes with neither -t nor -C. See "
              "TIMING CALLS.",
              [&](Word word) { request.time_calls.push_back(word); }});
}

}  // namespace

void add_target_options(Verb& verb, record::Options& options) {
    record::Scope& scope = options.scope;
    verb.begin_group({"What to sample", "kprof-record"});
    verb.add_flag('a', "all-cpus", "The whole system, with kernel threads and idle time", scope.whole_system);
    verb.add({'p', "pid", "PIDS",
              "These running processes, with their threads and the children that they start\nThey are left running. "
              "Children that they have already are not sampled; a warning names those that are busy.",
              [&](Word word) { add_ids(scope.pids, word); }});
    verb.add({'t', "tid", "TIDS", "These running threads alone\nNeither this nor -p goes with -a or -G.",
              [&](Word word) { add_ids(scope.tids, word); }});
    verb.add({'C', "cpu", "CPUS", "What runs on these CPUs, such as 0,2-3",
              [&](Word word) { scope.cpus = number_list(word); }});
    verb.add_text('G', "cgroup", "CGROUP",
                  "A container or service, by its path under /sys/fs/cgroup\nIf it is made anew, as at a restart, a "
                  "recording follows it, with a warning.",
                  scope.cgroup);
    verb.add_flag(0, "no-kernel", "User space only", options.request.kernel, false);
}

void add_duration_option(Verb& verb, record::Options& options) {
    verb.add({0, "duration", "SECONDS",
              "Stop after this long; a COMMAND still running gets SIGTERM, and SIGKILL two seconds later",
              [&](Word word) {
                  options.duration = static_cast<u64>(seconds(word) * 1e9);
                  if (options.duration == 0) fail("it must be above 0");
              }});
}

void add_sampling_options(Verb& verb, record::Options& options, Sampling sampling) {
    events::Request& request = options.request;
    add_target_options(verb, options);
    verb.begin_group({"How to sample", "kprof-record"});
    verb.add({'e', "event", "EVENT",
              "The event to sample; repeatable or comma-separated (default: cycles, or without hardware counters "
              "cpu-clock)\nSee EVENTS.",
              [&](Word word) { request.events.push_back(word); }});
    verb.add({0, "filter", "EXPR",
              "Keep only what passes the kernel's own filter, of the tracepoint before it, such as 'bytes_req > "
              "1024'\nIf it is repeated, each must hold.",
              [&](Word word) {
                  if (request.events.empty()) fail("it goes after the -e of a tracepoint");
                  if (trim(word).empty()) fail("the filter is empty");
                  std::string& filter = request.filters[request.events.size() - 1];
                  filter = filter.empty() ? word : fmt::format("({}) && ({})", filter, word);
              }});
    verb.add({'F', "freq", "HZ",
              "Samples a second (default: 999)\nA higher rate than `kernel.perf_event_max_sample_rate` is lowered to "
              "it, and `max` asks for that rate.",
              [&](Word word) { request.frequency = word == "max" ? INT32_MAX : positive_number(word); }});
    verb.add({'c', "count", "N",
              "Sample every Nth event instead\nFor `cpu-clock`, N is in nanoseconds and is raised to at least 10,000.",
              [&](Word word) { request.period = positive_number(word, INT64_MAX); }});
    verb.add({0, "call-graph", "dwarf[,BYTES]|fp|none",
              "How to get stacks (default: dwarf,32768; at most 65528 bytes)\n`dwarf` copies the top BYTES of the user "
              "stack and unwinds them at once; a deeper stack is marked as cut. `fp` has the kernel follow frame "
              "pointers, which costs less but needs code built with them. `none` keeps only the sampled address.",
              [&](Word word) { set_call_graph(request, word); }});
    verb.add_flag(0, "no-python",
                  "Leave out Python's functions\nOtherwise those of CPython 3.8 to 3.14 are placed among the native "
                  "frames. That takes root, or CAP_BPF and CAP_PERFMON. With this option kprof runs no BPF program.",
                  options.python, false);
    if (sampling == Sampling::into_trace) add_waits_and_calls(verb, request);
    verb.add({'m', "mmap-pages", "PAGES",
              "Size of each CPU's ring, rounded up to a power of two (default: to suit the rate)\nRaise it if samples "
              "are lost.",
              [&](Word word) { request.ring_pages = positive_number(word, 1 << 18); }});
    verb.add_ignored('g', "", "stacks are recorded by default");
    if (sampling == Sampling::into_trace) {
        verb.add({'z', "compression-level", "LEVEL", "Changes nothing: a trace is always compressed", [](Word) {},
                  [](Word word) { return parse_unsigned(word).has_value(); }});
    }

    verb.begin_group({"Kernel names", "kprof-record"});
    verb.add_text('k', "vmlinux", "FILE",
                  "Name kernel code from this vmlinux when kallsyms hides its addresses\nA file that doesn't fit the "
                  "running kernel is refused.",
                  options.vmlinux);
    verb.add_text(0, "kallsyms", "FILE", "Name it from a copy of /proc/kallsyms saved since the last boot",
                  options.kallsyms);
    add_guest_options(verb, options.guests);
    verb.add_ignored(0, "no-vmlinux", "none is needed; given to report, it shows the kernel as one row");
}

void require_one_target(const record::Scope& scope) {
    if (scope.attaches() && (scope.whole_system || !scope.cgroup.empty()))
        fail("-p and -t can't be combined with -a or -G");
}

int exit_code_of_recording(const Error& error) {
    const auto* launch = dynamic_cast<const record::LaunchError*>(&error);
    return launch != nullptr ? launch->status : exit_code::record_failure;
}

record::Setup prepare_recording(const record::Options& options, Console& console) {
    if (options.request.frequency != 0 && options.request.period != 0)
        fail("-F and -c both set the rate; give one of them");
    require_one_target(options.scope);
    if (!options.request.time_calls.empty()) give_threads_own_heaps();
    record::Setup setup = record::Setup::prepare(options);
    for (const std::string& remark : setup.plan.remarks) console.say(remark);
    return setup;
}

}  // namespace kprof::cli
