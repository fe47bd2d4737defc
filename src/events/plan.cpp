#include "events/plan.hpp"

#include "base/clock.hpp"
#include "base/text.hpp"
#include "events/attributes.hpp"
#include "events/counters.hpp"
#include "events/event_parser.hpp"
#include "events/permissions.hpp"
#include "events/sysfs_events.hpp"
#include "events/traced_calls.hpp"
#include "events/tracepoint_fields.hpp"

namespace kprof::events {
namespace {

/// 0, or the errno of the first encoding that doesn't open. Some PMUs, such as AMD's IBS, serve only whole CPUs.
int try_event(const Plan& plan, const EventSpec& spec, bool on_whole_cpus = false) {
    for (const Encoding& encoding : spec.encodings) {
        const std::vector<u32> cpus = encoding.cpus.empty() && on_whole_cpus ? online_cpus({}) : encoding.cpus;
        if (!open_event(attributes_for(plan, spec, encoding), on_whole_cpus ? -1 : 0,
                        cpus.empty() ? -1 : static_cast<int>(cpus.front())))
            return errno;
    }
    return 0;
}

/// For an event that the user is not known to be allowed in the kernel.
int try_in_either_mode(EventSpec& spec) {
    const Plan plan{.call_graph = CallGraph::none, .counts_losses = false};
    const auto attempt = [&plan](const EventSpec& form) { return try_event(plan, form); };
    spec.period = 1'000'000;
    const int error = find_accepted_form(spec, attempt);
    if (error == 0 || needs_kernel(spec)) return error;
    spec.kernel = false;
    return find_accepted_form(spec, attempt);
}

bool is_refusal(int error) { return error == EACCES || error == EPERM || error == ENOSYS; }

bool happens_only_in_kernel(const Encoding& encoding) {
    return encoding.type == PERF_TYPE_SOFTWARE &&
           (encoding.config == PERF_COUNT_SW_CONTEXT_SWITCHES || encoding.config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

bool follows_all_cpu_time(const EventSpec& spec) {
    return spec.user && spec.kernel && (spec.is_cycles || is_timer(spec));
}

class Negotiator {
public:
    Negotiator(const Request& request, const SystemRoots& roots) : request_(request), roots_(roots) {
        plan_.call_graph = request.call_graph == CallGraph::dwarf && request.user_registers == 0
                               ? CallGraph::frame_pointers
                               : request.call_graph;
        // A function that has set up no frame has its caller only in the top of the stack.
        constexpr u32 innermost_frames = 512;
        plan_.stack_bytes = plan_.call_graph == CallGraph::dwarf ? request.stack_bytes : innermost_frames;
        plan_.keeps_stack_bytes = request.keeps_stack_bytes;
        plan_.user_registers = request.user_registers;
        plan_.user_chains = request.user_chains || plan_.call_graph != CallGraph::dwarf;
        plan_.ring_pages = request.ring_pages;
        plan_.samples_whole_cpus = request.samples_whole_cpus;
        plan_.longest_chain = static_cast<u32>(setting("perf_event_max_stack", 127));
    }

    Plan run() {
        std::vector<EventSpec> specs = named_events();
        const auto is_off_cpu = [](const EventSpec& spec) { return spec.role == Role::off_cpu; };
        const bool off_cpu_is_first = !specs.empty() && is_off_cpu(specs.front());
        const bool wall = request_.wall || std::any_of(specs.begin(), specs.end(), [&](const EventSpec& spec) {
                              return is_off_cpu(spec) && spec.name != off_cpu_event().name;
                          });
        const bool off_cpu = std::erase_if(specs, is_off_cpu) != 0 || request_.off_cpu || wall;
        uses_default_ = specs.empty();
        if (uses_default_) specs = parse_events("cycles", roots_);
        if (wall && std::none_of(specs.begin(), specs.end(), follows_all_cpu_time))
            specs.push_back(parse_events("cpu-clock", roots_).front());
        check_access();
        const EventSpec tracking = settle_features();
        for (EventSpec& spec : specs) {
            settle(spec);
            const auto is_same = [&spec](const EventSpec& known) {
                return known.name == spec.name && known.encodings == spec.encodings && known.user == spec.user &&
                       known.kernel == spec.kernel && known.period == spec.period &&
                       known.frequency == spec.frequency && known.filter == spec.filter && known.group == spec.group;
            };
            if (std::none_of(plan_.events.begin(), plan_.events.end(), is_same)) {
                plan_.events.push_back(spec);
            } else {
                plan_.remarks.push_back(
                    fmt::format("{} was given twice in the same way, and is sampled once", spec.name));
            }
        }
        check_groups();
        if (off_cpu) {
            need_kernel(request_.wall      ? "--wall"
                        : wall             ? "the event wall"
                        : request_.off_cpu ? "--off-cpu"
                                           : "the event off-cpu");
            const auto timer = std::find_if(plan_.events.begin(), plan_.events.end(), follows_all_cpu_time);
            if (wall) plan_.timer_for_wall = timer - plan_.events.begin();
            if (off_cpu_is_first) plan_.first_named = plan_.events.size();
            plan_.events.push_back(off_cpu_event());
        }
        if (!request_.count_calls.empty()) {
            need_kernel("--count-calls");
            plan_.events.push_back(call_counting_event(request_.count_calls, roots_));
        }
        if (!request_.time_calls.empty()) {
            for (const Role role : {Role::timing, Role::timed_stacks})
                plan_.events.push_back({.name = "call-time",
                                        .encodings = {{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT}},
                                        .role = role,
                                        .period = 1});
        }
        if (off_cpu && plan_.stack_bytes > brief_stack_bytes && !request_.keeps_stack_bytes)
            plan_.events.emplace_back(off_cpu_event()).is_brief = true;
        if (off_cpu) {
            EventSpec& switches = plan_.events.emplace_back(tracking);
            switches.name = "switches";
            switches.role = Role::switches;
        }
        plan_.events.push_back(tracking);
        return plan_;
    }

private:
    [[nodiscard]] u64 setting(const std::string& name, u64 usual) const {
        return parse_unsigned(read_line(roots_.proc + "/sys/kernel/" + name)).value_or(usual);
    }
    [[nodiscard]] std::string explain(Access access, int error) const {
        return Permissions::read(roots_).explain(access, error);
    }

    [[nodiscard]] std::vector<EventSpec> named_events() const {
        if (request_.events.empty()) return {};
        std::vector<EventSpec> specs = parse_events(join(request_.events, ","), roots_);
        for (const auto& [position, filter] : request_.filters) {
            const std::vector<std::string> so_far(request_.events.begin(),
                                                  request_.events.begin() + static_cast<ptrdiff_t>(position) + 1);
            EventSpec& spec = specs[parse_events(join(so_far, ","), roots_).size() - 1];
            if (spec.tracepoint.empty()) fail("--filter follows {}, which is no tracepoint", spec.name);
            spec.filter = filter;
        }
        for (EventSpec& spec : specs) {
            if (!spec.tracepoint.empty())
                spec.fields = parse_tracepoint_format(tracepoint_format(roots_, spec.tracepoint));
        }
        return specs;
    }

    void check_access() {
        if (!request_.time_calls.empty() && try_access(Access::whole_system) != 0)
            fail("--time-calls sets probes, which takes root");
        if (const int error = request_.whole_system ? try_access(Access::whole_system) : 0) {
            fail("cannot record the whole system: {}", explain(Access::whole_system, error));
        }
        kernel_refusal_ = try_access(Access::kernel);
        if (const int error = kernel_refusal_ != 0 ? try_access(Access::user_space) : 0)
            fail("cannot record: {}", explain(Access::user_space, error));
    }

    void need_kernel(const std::string& what) const {
        if (!request_.kernel) fail("{} samples in the kernel; leave out --no-kernel", what);
        if (kernel_refusal_ != 0)
            fail("{} needs permission to sample the kernel: {}", what, explain(Access::kernel, kernel_refusal_));
    }

    EventSpec settle_features() {
        EventSpec tracking{.name = "tracking",
                           .encodings = {{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY}},
                           .role = Role::tracking,
                           .period = 1};
        tracking.kernel = false;
        // Newest first.
        for (bool* feature : {&plan_.counts_losses, &plan_.reports_build_ids}) {
            if (try_event(plan_, tracking) != EINVAL) break;
            *feature = false;
        }
        plan_.reports_kernel_symbols = plan_.reports_build_ids;
        return tracking;
    }

    void settle_modes(EventSpec& spec) {
        if (needs_kernel(spec)) need_kernel("the event " + spec.name);
        if (spec.kernel && request_.kernel && kernel_refusal_ != 0 && !std::exchange(plan_.kernel_is_refused, true)) {
            plan_.warnings.add("kernel time is left out, because " + explain(Access::kernel, kernel_refusal_));
        }
        spec.kernel = spec.kernel && request_.kernel && kernel_refusal_ == 0;
    }

    void settle_rate(EventSpec& spec) {
        if (spec.period == 0 && spec.frequency == 0) {
            spec.period = request_.period;
            spec.frequency = request_.frequency;
        }
        if (spec.period == 0 && spec.frequency == 0) {
            const bool each_one =
                spec.encodings.front().type == PERF_TYPE_TRACEPOINT || happens_only_in_kernel(spec.encodings.front());
            (each_one ? spec.period : spec.frequency) = each_one ? 1 : default_frequency;
        }
        const u64 highest = setting("perf_event_max_sample_rate", 100'000);
        if (spec.frequency > highest) {
            plan_.remarks.push_back(
                fmt::format("sampling {} at {} Hz, which is kernel.perf_event_max_sample_rate", spec.name, highest));
            spec.frequency = highest;
        }
        // The kernel's timer never fires sooner than this, yet its samples would claim the shorter period.
        constexpr u64 shortest_timer = 10 * microsecond;
        if (is_timer(spec) && spec.period != 0 && spec.period < shortest_timer) {
            plan_.remarks.push_back(
                fmt::format("sampling {} every {} ns, the shortest period there is", spec.name, shortest_timer));
            spec.period = shortest_timer;
        }
    }

    void settle(EventSpec& spec) {
        settle_modes(spec);
        settle_rate(spec);
        const u32 wanted_precision = spec.precision;
        const bool on_whole_cpus = request_.samples_whole_cpus && takes_counter(spec);
        const int error =
            find_accepted_form(spec, [&](const EventSpec& form) { return try_event(plan_, form, on_whole_cpus); });
        if (spec.is_cycles && (error != 0 || uses_default_)) {
            const std::string obstacle = error != 0 ? explain_refusal_of_counter(error) : try_counting(spec);
            if (!obstacle.empty()) return fall_back_to_timer(spec, obstacle, means_no_counter(error));
        }
        if (error != 0) reject(spec, error);
        if (spec.precision < wanted_precision)
            plan_.remarks.push_back(
                fmt::format("{} is sampled with precision {}, the most there is", spec.name, spec.precision));
        if (spec.without_guests && is_folder(roots_.sys + "/class/misc/kvm"))
            plan_.warnings.add(
                fmt::format("{} leaves out the time in virtual machines, as this processor demands", spec.name),
                "sample cpu-clock to see it");
        if (spec.is_for_some_cores)
            plan_.warnings.add(
                fmt::format("{} is of one kind of core, and sees nothing of the time on the others", spec.name));
    }

    [[noreturn]] void reject(const EventSpec& spec, int error) const {
        if (is_refusal(error)) fail("cannot sample {}: {}", spec.name, explain(Access::kernel, error));
        const bool is_of_core = takes_counter(spec) && spec.encodings.front().type < PERF_TYPE_MAX;
        const std::string obstacle = is_of_core ? obstacle_to_cycles(roots_) : "";
        fail("cannot sample {}: {}; `kprof list` shows what can be, such as cpu-clock", spec.name,
             obstacle.empty() ? fmt::format("this processor or kernel doesn't offer it ({})", describe_errno(error))
                              : obstacle);
    }

    /// The kernel refuses the member with which a group could never have its counters at once.
    void check_groups() const {
        std::map<std::pair<u32, u32>, std::vector<Descriptor>> by_group_and_cpu;
        for (const EventSpec& spec : plan_.events) {
            for (const Encoding& encoding : spec.group != 0 ? spec.encodings : std::vector<Encoding>()) {
                const u32 cpu = (encoding.cpus.empty() ? online_cpus(roots_) : encoding.cpus).front();
                std::vector<Descriptor>& members = by_group_and_cpu[{spec.group, cpu}];
                perf_event_attr attributes = attributes_for(plan_, spec, encoding);
                // Arm's PMUs pass over a member that is disabled.
                if (!members.empty()) attributes.disabled = 0;
                members.push_back(open_event(attributes, request_.samples_whole_cpus ? -1 : 0, static_cast<int>(cpu), 0,
                                             members.empty() ? -1 : members.front().get()));
                if (!members.back())
                    fail(
                        "cannot sample {}: the hardware can't count it together with the rest of its group; make the "
                        "group smaller",
                        spec.name);
            }
        }
    }

    void fall_back_to_timer(EventSpec& spec, const std::string& obstacle, bool is_usual) {
        if (!uses_default_ || spec.period != 0 || !is_usual) {
            plan_.remarks.push_back(fmt::format(
                "{} can't be had: {}, so cpu-clock is sampled instead{}", spec.name, obstacle,
                spec.period != 0
                    ? fmt::format(", at {} Hz; `-e cpu-clock -c N` sets a period in nanoseconds", default_frequency)
                    : ""));
        }
        spec.precision = 0;
        spec.without_guests = spec.is_for_some_cores = false;
        spec.name = !spec.explicit_modes || (spec.user && spec.kernel) ? "cpu-clock"
                    : spec.user                                        ? "cpu-clock:u"
                                                                       : "cpu-clock:k";
        spec.encodings = {{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK}};
        if (std::exchange(spec.period, 0) != 0) spec.frequency = default_frequency;
        if (const int error = try_event(plan_, spec)) reject(spec, error);
    }

    const Request& request_;
    const SystemRoots& roots_;
    Plan plan_;
    int kernel_refusal_ = 0;
    bool uses_default_ = false;
};

}  // namespace

bool needs_kernel(const EventSpec& spec) {
    const Encoding& encoding = spec.encodings.front();
    return !spec.user || happens_only_in_kernel(encoding) || encoding.type == PERF_TYPE_TRACEPOINT;
}

bool Plan::samples_kernel() const {
    return std::any_of(events.begin(), events.end(), [](const EventSpec& spec) { return spec.kernel; });
}

bool Plan::can_tap(const EventSpec& spec) const {
    return (spec.role == Role::sampling || spec.role == Role::off_cpu) && call_graph != CallGraph::none &&
           spec.encodings.front().type != PERF_TYPE_TRACEPOINT;
}

bool Plan::waits_for_counter(const EventSpec& spec) const {
    const auto holds_it_up = [&spec](const EventSpec& other) {
        return other.group == spec.group && takes_counter(other);
    };
    return takes_counter(spec) || (spec.group != 0 && std::any_of(events.begin(), events.end(), holds_it_up));
}

Decoder Plan::decoder() const {
    Decoder decoder;
    for (const EventSpec& spec : events) {
        const perf_event_attr attributes = attributes_for(*this, spec, spec.encodings.front());
        decoder.add_event({.sample_type = attributes.sample_type,
                           .user_registers = attributes.sample_regs_user,
                           .period = is_timer(spec) && spec.frequency != 0 ? second / spec.frequency : spec.period,
                           .has_link_register = attributes.sample_regs_intr != 0});
    }
    return decoder;
}

Plan negotiate(const Request& request, const SystemRoots& roots) { return Negotiator(request, roots).run(); }

bool can_sample(EventSpec spec) { return try_in_either_mode(spec) == 0; }

std::string obstacle_to_cycles(const SystemRoots& roots) {
    EventSpec cycles = parse_events("cycles", roots).front();
    const int error = try_in_either_mode(cycles);
    return error != 0 ? explain_refusal_of_counter(error) : try_counting(cycles);
}

}  // namespace kprof::events
