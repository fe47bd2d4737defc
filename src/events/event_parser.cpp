#include "events/event_parser.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "events/generic_events.hpp"
#include "events/sysfs_events.hpp"
#include "events/vendor_events.hpp"

namespace kprof::events {
namespace {

/// What OProfile and the vendors call unhalted core cycles, on one processor or another.
bool is_cycles_name(std::string_view name) {
    constexpr std::array<std::string_view, 11> names{"cpu_clk_unhalted",
                                                     "cpu_clk_unhalted.thread",
                                                     "cpu_clk_unhalted.thread_p",
                                                     "cpu_clk_unhalted:thread_p",
                                                     "global_power_events",
                                                     "unhalted_core_cycles",
                                                     "cpu_cycles",
                                                     "cycles",
                                                     "pm_cyc",
                                                     "cycles_not_in_halt",
                                                     "default"};
    return std::find(names.begin(), names.end(), lower_case(name)) != names.end();
}

bool is_modifiers(std::string_view text) {
    return !text.empty() && text.find_first_not_of("ukpP") == std::string_view::npos;
}

void apply_modifiers(std::string_view modifiers, EventSpec& spec) {
    if (contains(modifiers, "u") || contains(modifiers, "k")) {
        spec.user = contains(modifiers, "u");
        spec.kernel = contains(modifiers, "k");
        spec.explicit_modes = true;
    }
    spec.precision =
        contains(modifiers, "P")
            ? 3
            : static_cast<u32>(std::min<ptrdiff_t>(std::count(modifiers.begin(), modifiers.end(), 'p'), 3));
}

bool is_rate(std::string_view term) { return term.starts_with("period=") || term.starts_with("freq="); }

bool has_only_rate_after_name(std::string_view terms) {
    const std::vector<std::string_view> all = split(terms, ',');
    return !all.empty() && std::all_of(all.begin() + 1, all.end(), is_rate);
}

/// As in "cpu-clock/period=1000000/".
void apply_rate(std::string_view terms, EventSpec& spec) {
    for (const std::string_view term : split(terms, ',')) {
        const auto value = parse_unsigned(term.substr(term.find('=') + 1), 0);
        if (!value || !is_rate(term)) fail("its terms are period=N and freq=N");
        (term.starts_with("period=") ? spec.period : spec.frequency) = *value;
    }
}

struct Spelling {
    std::string text;
    u32 group = 0;
    /// Those after the group's closing brace.
    std::string modifiers;
};

std::vector<Spelling> split_events(std::string_view list) {
    std::vector<Spelling> spellings;
    u32 groups = 0;
    bool in_group = false;
    bool in_terms = false;
    for (size_t i = 0, start = 0; i <= list.size(); ++i) {
        if (i < list.size() && list[i] == '/') in_terms = !in_terms;
        if (i < list.size() && (list[i] != ',' || in_terms)) continue;
        std::string_view text = trim(list.substr(start, i - start));
        start = i + 1;
        if (text.starts_with('{')) {
            text.remove_prefix(1);
            in_group = true;
            ++groups;
        }
        const size_t close = text.rfind('}');
        spellings.push_back({std::string(trim(text.substr(0, close))), in_group ? groups : 0});
        if (close == std::string_view::npos) continue;
        const std::string_view ending = text.substr(close + 1);
        if (!ending.empty() && !(ending.starts_with(':') && is_modifiers(ending.substr(1))))
            fail("cannot use the event '{}': a group's modifiers are u, k, p and P, after a colon", text);
        for (Spelling& member : spellings) {
            if (in_group && member.group == groups && !ending.empty()) member.modifiers = ending.substr(1);
        }
        in_group = false;
    }
    return spellings;
}

class Parser {
public:
    explicit Parser(const SystemRoots& roots) : roots_(roots) {}

    [[nodiscard]] EventSpec parse(std::string_view text) const {
        EventSpec spec{.name = std::string(text)};
        const auto fields = split(text, ':');
        if (contains(text, "/")) {
            parse_pmu_event(text, spec);
        } else if (fields.size() >= 2 && parse_unsigned(fields[1])) {
            parse_oprofile_event(fields, spec);
        } else {
            if (fields.size() >= 2 && is_modifiers(fields.back())) {
                apply_modifiers(fields.back(), spec);
                text = text.substr(0, text.rfind(':'));
            }
            resolve(std::string(text), spec);
        }
        return spec;
    }

private:
    void add_core_event(const Encoding& encoding, EventSpec& spec) const {
        const bool generic = encoding.type == PERF_TYPE_HARDWARE || encoding.type == PERF_TYPE_HW_CACHE;
        if (generic || encoding.type == PERF_TYPE_RAW) {
            for (const CorePmu& pmu : hybrid_pmus(roots_)) {
                Encoding& own = spec.encodings.emplace_back(encoding);
                own.cpus = pmu.cpus;
                if (generic) {
                    own.config |= u64{pmu.type} << 32;
                } else {
                    own.type = pmu.type;
                }
            }
        }
        if (spec.encodings.empty()) spec.encodings.push_back(encoding);
        spec.is_cycles = encoding.type == PERF_TYPE_HARDWARE && encoding.config == PERF_COUNT_HW_CPU_CYCLES;
    }

    /// A code means something else, or nothing, to a kind of core that it wasn't made for.
    void add_vendor_event(const std::vector<Encoding>& by_kind_of_core, EventSpec& spec) const {
        const std::vector<CorePmu> cores = hybrid_pmus(roots_);
        for (const CorePmu& core : cores) {
            const auto own = std::find_if(by_kind_of_core.begin(), by_kind_of_core.end(),
                                          [&core](const Encoding& each) { return each.type == core.type; });
            if (own != by_kind_of_core.end()) spec.encodings.emplace_back(*own).cpus = core.cpus;
        }
        if (!spec.encodings.empty()) {
            spec.is_for_some_cores = spec.encodings.size() < cores.size();
        } else {
            // Arm's cores share their codes, and have no PMU of the raw type.
            add_core_event(by_kind_of_core.front(), spec);
        }
    }

    /// As in "cpu_core/cycles/". Returns false for any other event.
    bool add_generic_event_of_pmu(const std::string& pmu, std::string_view terms, EventSpec& spec) const {
        const std::string_view name = terms.substr(0, terms.find(','));
        const GenericEvent* generic = find_generic_event(name);
        const std::vector<CorePmu> cores = hybrid_pmus(roots_);
        const auto core =
            std::find_if(cores.begin(), cores.end(), [&pmu](const CorePmu& each) { return each.name == pmu; });
        if (generic == nullptr || generic->type == PERF_TYPE_SOFTWARE || (core == cores.end() && pmu != "cpu"))
            return false;
        if (name != terms) apply_rate(terms.substr(name.size() + 1), spec);
        if (core == cores.end()) {
            resolve(generic->name, spec);
        } else {
            spec.encodings = {{generic->type, generic->config | u64{core->type} << 32, 0, 0, core->cpus}};
        }
        return true;
    }

    void resolve(const std::string& name, EventSpec& spec) const {
        if (const GenericEvent* generic = find_generic_event(is_cycles_name(name) ? "cycles" : name)) {
            add_core_event({generic->type, generic->config}, spec);
        } else if (const auto raw = name.starts_with('r') ? parse_unsigned(name.substr(1), 16) : std::nullopt) {
            add_core_event({PERF_TYPE_RAW, *raw}, spec);
        } else if (const auto id = tracepoint_id(roots_, name)) {
            spec.encodings.push_back({PERF_TYPE_TRACEPOINT, *id});
            spec.tracepoint = name;
        } else if (const std::vector<Encoding> vendors = encode_vendor_event(name); !vendors.empty()) {
            add_vendor_event(vendors, spec);
        } else {
            reject(name);
        }
    }

    [[noreturn]] void reject(const std::string& name) const {
        if (contains(name, ":") && name == lower_case(name) && tracing_folder(roots_).empty() &&
            find_generic_event(name.substr(0, name.find(':'))) == nullptr) {
            fail(
                "if it is a tracepoint, tracefs can't be read; run as root, after `mount -t tracefs tracefs "
                "/sys/kernel/tracing`");
        }
        std::vector<std::string> known = tracepoint_names(roots_);
        for (const GenericEvent& event : generic_events()) known.push_back(event.name);
        for (const VendorEvent& event : vendor_events()) known.push_back(event.name);
        const std::string nearest = suggest(name, known);
        fail("there is no such event{}", nearest.empty() ? "; `kprof list` shows those of this machine" : nearest);
    }

    void parse_pmu_event(std::string_view text, EventSpec& spec) const {
        const size_t open = text.find('/');
        const size_t close = text.rfind('/');
        if (open == close) fail("its terms need a closing '/'");
        std::string_view modifiers = text.substr(close + 1);
        if (modifiers.starts_with(':')) modifiers.remove_prefix(1);
        if (!modifiers.empty() && !is_modifiers(modifiers)) fail("the modifiers are u, k, p and P");
        apply_modifiers(modifiers, spec);
        const std::string pmu(text.substr(0, open));
        const std::string_view terms = text.substr(open + 1, close - open - 1);
        if (find_generic_event(pmu) != nullptr) {
            apply_rate(terms, spec);
            return resolve(pmu, spec);
        }
        const auto cores = hybrid_pmus(roots_);
        spec.is_for_some_cores =
            std::any_of(cores.begin(), cores.end(), [&pmu](const CorePmu& core) { return core.name == pmu; });
        if (has_only_rate_after_name(terms) && add_generic_event_of_pmu(pmu, terms, spec)) return;
        if (pmu != "cpu" || cores.empty()) return spec.encodings.push_back(encode_pmu_terms(roots_, pmu, terms, spec));
        for (const CorePmu& core : cores) spec.encodings.push_back(encode_pmu_terms(roots_, core.name, terms, spec));
    }

    /// NAME:COUNT[:UNITMASK[:KERNEL[:USER]]]
    void parse_oprofile_event(const std::vector<std::string_view>& fields, EventSpec& spec) const {
        const auto flag = [&fields](size_t index) {
            if (index < fields.size() && fields[index] != "0" && fields[index] != "1")
                fail("KERNEL and USER must be 0 or 1");
            return index >= fields.size() || fields[index] == "1";
        };
        spec.name = fields[0];
        spec.period = parse_unsigned(fields[1]).value_or(0);
        spec.kernel = flag(3);
        spec.user = flag(4);
        spec.explicit_modes = !spec.kernel || !spec.user;
        if (fields.size() > 5 || spec.period == 0 || (!spec.kernel && !spec.user)) {
            fail("the form is NAME:COUNT[:UNITMASK[:KERNEL[:USER]]], with a COUNT above 0 and KERNEL or USER set");
        }
        const std::string_view mask = fields.size() > 2 ? fields[2] : "0";
        const auto number = parse_unsigned(mask, 0);
        // The Pentium 4's cycle event has just one mask, which is 1.
        if (number == 0 || (number == 1 && lower_case(spec.name) == "global_power_events"))
            return resolve(spec.name, spec);
        spec.name = fmt::format("{}:{}", fields[0], mask);
        resolve(number ? fmt::format("{}:{:#x}", fields[0], *number) : spec.name, spec);
    }

    const SystemRoots& roots_;
};

}  // namespace

EventSpec off_cpu_event() {
    return {.name = "off-cpu",
            .encodings = {{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES}},
            .role = Role::off_cpu,
            .period = 1};
}

std::vector<EventSpec> parse_events(std::string_view list, const SystemRoots& roots) {
    std::vector<EventSpec> specs;
    for (const Spelling& spelling : split_events(list)) {
        const std::string& text = spelling.text;
        try {
            if (text.empty()) fail("its name is empty");
            const bool is_of_switches = text == off_cpu_event().name || text == "wall" || text == "runnable";
            specs.push_back(is_of_switches ? off_cpu_event() : Parser(roots).parse(text));
            if (is_of_switches) specs.back().name = text;
        } catch (const Error& error) {
            fail("cannot use the event '{}': {}", text, error.what());
        }
        EventSpec& spec = specs.back();
        spec.group = spelling.group;
        if (spelling.modifiers.empty() || spec.explicit_modes || spec.role != Role::sampling) continue;
        apply_modifiers(spelling.modifiers, spec);
        spec.name += ':' + spelling.modifiers;
    }
    return specs;
}

}  // namespace kprof::events
