#include "cli/record_options.hpp"

namespace kprof::cli {
namespace {

void set_call_graph(events::Request& request, const std::string& word) {
    constexpr u64 largest_copy = 65528;
    if (word == "fp" || word == "none") {
        request.call_graph = word == "fp" ? events::CallGraph::frame_pointers : events::CallGraph::none;
        return;
    }
    if (word != "dwarf" && !word.starts_with("dwarf,")) fail("'{}' is not dwarf, dwarf,BYTES, fp or none", word);
    request.call_graph = events::CallGraph::dwarf;
    if (word != "dwarf")
        request.stack_bytes = static_cast<u32>((positive_number(word.substr(6), largest_copy) + 7) / 8 * 8);
}

void add_ids(std::vector<i32>& ids, const std::string& word) {
    for (const std::string& part : split_list(word)) ids.push_back(static_cast<i32>(positive_number(part)));
    if (ids.empty()) fail("the list is empty");
}

}  // namespace

void add_sampling_options(Verb& verb, record::Options& options) {
    using Word = const std::string&;
    events::Request& request = options.request;
    record::Scope& scope = options.scope;
    verb.add({'e', "event", "EVENT", "What to sample; repeatable or comma-separated (default: cycles, else cpu-clock)",
              [&](Word word) { request.events.push_back(word); }});
    verb.add({'F', "freq", "HZ", "Samples a second (default: 999)",
              [&](Word word) { request.frequency = word == "max" ? INT32_MAX : positive_number(word); }});
    verb.add({'c', "count", "N", "Sample every Nth event instead",
              [&](Word word) { request.period = positive_number(word, INT64_MAX); }});
    verb.add({0, "call-graph", "dwarf[,BYTES]|fp|none", "How to get stacks (default: dwarf,32768; at most 65528 bytes)",
              [&](Word word) { set_call_graph(request, word); }});
    verb.add({'g', "", "", "Changes nothing: stacks are recorded by default", [](Word) {}});
    verb.add_flag('a', "all-cpus", "Sample the whole system", scope.whole_system);
    verb.add({'p', "pid", "PIDS", "Sample these running processes", [&](Word word) { add_ids(scope.pids, word); }});
    verb.add({'t', "tid", "TIDS", "Sample these running threads", [&](Word word) { add_ids(scope.tids, word); }});
    verb.add({'C', "cpu", "CPUS", "Sample what runs on these CPUs, such as 0,2-3",
              [&](Word word) { scope.cpus = number_list(word); }});
    verb.add_text('G', "cgroup", "CGROUP", "Sample a container or service, by its path under /sys/fs/cgroup",
                  scope.cgroup);
    verb.add_flag(0, "no-kernel", "Sample user space only", request.kernel, false);
    verb.add_text('k', "vmlinux", "FILE", "Name kernel code from this vmlinux when kallsyms is hidden",
                  options.vmlinux);
    verb.add_text(0, "kallsyms", "FILE", "The same, from a copy of /proc/kallsyms saved since the last boot",
                  options.kallsyms);
    verb.add_flag(0, "off-cpu", "Also record time spent blocked, as the event off-cpu", request.off_cpu);
    verb.add({0, "count-calls", "GLOB", "Also count every call of the matching kernel functions, by caller; repeatable",
              [&](Word word) {
                  if (split_list(word).empty()) fail("the glob is empty");
                  for (std::string& glob : split_list(word)) request.count_calls.push_back(std::move(glob));
              }});
    verb.add({'m', "mmap-pages", "PAGES",
              "Size of each CPU's ring, rounded up to a power of two (default: to suit the rate)",
              [&](Word word) { request.ring_pages = positive_number(word, 1 << 18); }});
}

record::Setup prepare_recording(const record::Options& options, Console& console) {
    if (options.request.frequency != 0 && options.request.period != 0)
        fail("-F and -c both set the rate; give one of them");
    if (options.scope.attaches() && (options.scope.whole_system || !options.scope.cgroup.empty()))
        fail("-p and -t can't be combined with -a or -G");
    record::Setup setup = record::Setup::prepare(options);
    for (const std::string& remark : setup.plan.remarks) console.say(remark);
    return setup;
}

}  // namespace kprof::cli
