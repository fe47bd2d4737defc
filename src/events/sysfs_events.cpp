#include "events/sysfs_events.hpp"

#include <unistd.h>

#include <numeric>

#include "base/file.hpp"
#include "base/text.hpp"

namespace kprof::events {
namespace {

std::string devices_folder(const SystemRoots& roots) { return roots.sys + "/bus/event_source/devices"; }

std::vector<u32> cpus_in(const std::string& path) { return parse_ranges(read_line(path)).value_or(std::vector<u32>()); }

u64* config_field(Encoding& encoding, std::string_view name) {
    return name == "config"    ? &encoding.config
           : name == "config1" ? &encoding.config1
           : name == "config2" ? &encoding.config2
                               : nullptr;
}

/// `format` is like "config:0-7,32-35": the value's bits fill those positions in turn.
void deposit(Encoding& encoding, std::string_view format, std::string_view term, u64 value) {
    const size_t colon = format.find(':');
    u64* field = config_field(encoding, format.substr(0, colon));
    const auto bits = parse_ranges(format.substr(colon + 1));
    if (field == nullptr || !bits || bits->back() > 63)
        fail("the term '{}' has a format that kprof doesn't know: {}", term, format);
    for (const u32 bit : *bits) {
        *field = (*field & ~(u64{1} << bit)) | (value & 1) << bit;
        value >>= 1;
    }
    if (value != 0) fail("the value of '{}' doesn't fit its {} bits", term, bits->size());
}

/// Returns false if the PMU has no such term.
bool apply_term(const std::string& folder, std::string_view term, Encoding& encoding, EventSpec& spec) {
    const size_t equals = term.find('=');
    const std::string key(trim(term.substr(0, equals)));
    const std::string_view text = equals == std::string_view::npos ? "1" : trim(term.substr(equals + 1));
    if (key == "name") {
        spec.name = text;
        return true;
    }
    const auto value = parse_unsigned(text, 0);
    if (!value) fail("the term '{}' needs a number", key);
    if (u64* field = key == "period" ? &spec.period : key == "freq" ? &spec.frequency : config_field(encoding, key)) {
        *field = *value;
        return true;
    }
    const std::string format = read_line(folder + "/format/" + key);
    if (!format.empty()) deposit(encoding, format, key, *value);
    return !format.empty();
}

}  // namespace

std::optional<u64> pmu_type(const SystemRoots& roots, const std::string& pmu) {
    return parse_unsigned(read_line(devices_folder(roots) + "/" + pmu + "/type"));
}

std::vector<CorePmu> hybrid_pmus(const SystemRoots& roots) {
    std::vector<CorePmu> pmus;
    for (const std::string& name : list_folder(devices_folder(roots))) {
        const std::string folder = devices_folder(roots) + "/" + name;
        std::vector<u32> cpus = cpus_in(folder + "/cpus");
        if (!cpus.empty()) pmus.push_back({name, static_cast<u32>(pmu_type(roots, name).value_or(0)), std::move(cpus)});
    }
    if (pmus.size() < 2) pmus.clear();
    return pmus;
}

Encoding encode_pmu_terms(const SystemRoots& roots, const std::string& pmu, std::string_view terms, EventSpec& spec) {
    const std::string folder = devices_folder(roots) + "/" + pmu;
    const auto type = pmu_type(roots, pmu);
    if (!type) fail("this machine has no PMU '{}'; it has {}", pmu, join(list_folder(devices_folder(roots)), ", "));
    Encoding encoding{.type = static_cast<u32>(*type), .cpus = cpus_in(folder + "/cpus")};
    if (encoding.cpus.empty()) encoding.cpus = cpus_in(folder + "/cpumask");
    for (const std::string_view term : split(terms, ',')) {
        if (apply_term(folder, term, encoding, spec)) continue;
        const std::string definition = read_line(folder + "/events/" + std::string(term));
        if (definition.empty()) {
            std::vector<std::string> known = list_folder(folder + "/events");
            for (std::string& name : list_folder(folder + "/format")) known.push_back(std::move(name));
            fail("the PMU '{}' has no event or term '{}'{}", pmu, term, suggest(term.substr(0, term.find('=')), known));
        }
        for (const std::string_view part : split(definition, ',')) {
            if (!part.ends_with('?')) apply_term(folder, part, encoding, spec);
        }
    }
    return encoding;
}

std::vector<std::pair<std::string, std::string>> named_pmu_events(const SystemRoots& roots) {
    std::vector<std::pair<std::string, std::string>> events;
    for (const std::string& pmu : list_folder(devices_folder(roots))) {
        const std::string folder = devices_folder(roots) + "/" + pmu + "/events/";
        for (const std::string& name : list_folder(folder)) {
            // Files such as NAME.unit describe another.
            if (!contains(name, ".")) events.emplace_back(fmt::format("{}/{}/", pmu, name), read_line(folder + name));
        }
    }
    return events;
}

std::string tracing_folder(const SystemRoots& roots) {
    for (const char* place : {"/kernel/tracing", "/kernel/debug/tracing"}) {
        if (is_folder(roots.sys + place + "/events")) return roots.sys + place;
    }
    return "";
}

std::optional<u64> tracepoint_id(const SystemRoots& roots, std::string_view name) {
    const auto parts = split(name, ':');
    const std::string folder = tracing_folder(roots);
    if (parts.size() != 2 || folder.empty()) return std::nullopt;
    return parse_unsigned(read_line(fmt::format("{}/events/{}/{}/id", folder, parts[0], parts[1])));
}

std::string tracepoint_format(const SystemRoots& roots, std::string name) {
    std::replace(name.begin(), name.end(), ':', '/');
    return read_file(fmt::format("{}/events/{}/format", tracing_folder(roots), name)).value_or("");
}

std::vector<std::string> tracepoint_names(const SystemRoots& roots) {
    const std::string folder = tracing_folder(roots);
    const std::string listing = folder.empty() ? "" : read_file(folder + "/available_events").value_or("");
    const auto lines = split(listing, '\n');
    std::vector<std::string> names(lines.begin(), lines.end());
    std::sort(names.begin(), names.end());
    return names;
}

std::vector<u32> online_cpus(const SystemRoots& roots) {
    std::vector<u32> cpus = cpus_in(roots.sys + "/devices/system/cpu/online");
    if (cpus.empty()) {
        cpus.resize(static_cast<size_t>(std::max(sysconf(_SC_NPROCESSORS_CONF), 1L)));
        std::iota(cpus.begin(), cpus.end(), 0);
    }
    return cpus;
}

std::vector<u32> present_cpus(const SystemRoots& roots) {
    const std::vector<u32> cpus = cpus_in(roots.sys + "/devices/system/cpu/present");
    return cpus.empty() ? online_cpus(roots) : cpus;
}

}  // namespace kprof::events
