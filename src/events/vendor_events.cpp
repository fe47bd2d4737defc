#include "events/vendor_events.hpp"

// libpfm declares the kernel's types itself unless it finds them there.
#include <linux/perf_event.h>
#include <perfmon/pfmlib_perf_event.h>

#include "base/late_library.hpp"

namespace kprof::events {
namespace {

[[maybe_unused]] constexpr const char* libpfm = "libpfm.so.4";

VendorEvent describe(int index) {
    pfm_event_info_t info{};
    info.size = sizeof info;
    if (KPROF_LATE(libpfm, pfm_get_event_info)(index, PFM_OS_NONE, &info) != PFM_SUCCESS) return {};
    VendorEvent event{info.name, info.desc != nullptr ? info.desc : "", {}};
    for (int i = 0; i < info.nattrs; ++i) {
        pfm_event_attr_info_t attribute{};
        attribute.size = sizeof attribute;
        if (KPROF_LATE(libpfm, pfm_get_event_attr_info)(index, i, PFM_OS_NONE, &attribute) == PFM_SUCCESS &&
            attribute.type == PFM_ATTR_UMASK) {
            event.masks.push_back({attribute.name, attribute.code, attribute.desc != nullptr ? attribute.desc : ""});
        }
    }
    return event;
}

/// One for each kind of core that this machine has.
std::vector<pfm_pmu_info_t> core_pmus() {
    std::vector<pfm_pmu_info_t> present;
    if (KPROF_LATE(libpfm, pfm_initialize)() != PFM_SUCCESS) return present;
    for (int pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX; ++pmu) {
        pfm_pmu_info_t info{};
        info.size = sizeof info;
        if (KPROF_LATE(libpfm, pfm_get_pmu_info)(static_cast<pfm_pmu_t>(pmu), &info) == PFM_SUCCESS &&
            info.is_present != 0 && info.type == PFM_PMU_TYPE_CORE)
            present.push_back(info);
    }
    return present;
}

/// Returns libpfm's status.
int add_encoding(const std::string& name, std::vector<Encoding>& encodings) {
    perf_event_attr attributes{};
    pfm_perf_encode_arg_t result{};
    result.attr = &attributes;
    result.size = sizeof result;
    const int status =
        KPROF_LATE(libpfm, pfm_get_os_event_encoding)(name.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &result);
    if (status == PFM_SUCCESS)
        encodings.push_back({attributes.type, attributes.config, attributes.bp_addr, attributes.bp_len, {}});
    return status;
}

}  // namespace

std::vector<VendorEvent> vendor_events() {
    std::vector<VendorEvent> events;
    for (const pfm_pmu_info_t& pmu : core_pmus()) {
        for (int index = pmu.first_event; index != -1; index = KPROF_LATE(libpfm, pfm_get_event_next)(index))
            events.push_back(describe(index));
    }
    return events;
}

std::vector<Encoding> encode_vendor_event(const std::string& name) {
    std::vector<Encoding> encodings;
    for (const pfm_pmu_info_t& pmu : core_pmus()) add_encoding(fmt::format("{}::{}", pmu.name, name), encodings);
    // It may name its PMU itself, or be of no core.
    const int status = encodings.empty() ? add_encoding(name, encodings) : PFM_SUCCESS;
    if (status != PFM_SUCCESS && status != PFM_ERR_NOTFOUND && status != PFM_ERR_INVAL && status != PFM_ERR_NOINIT) {
        fail("{}; `kprof list '{}'` shows its unit masks", KPROF_LATE(libpfm, pfm_strerror)(status),
             name.substr(0, name.find_first_of(":.")));
    }
    return encodings;
}

}  // namespace kprof::events
