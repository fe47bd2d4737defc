#include "events/ring_sizes.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "events/permissions.hpp"

namespace kprof::events {
namespace {

constexpr u64 kibibyte = 1 << 10;
constexpr u64 mebibyte = 1 << 20;
/// What a sample has besides its stack.
constexpr u64 bare_sample = 512;
/// Enough for the caller of a function without a frame.
constexpr u32 smallest_copy = 512;

u64 samples_a_second(const Plan& plan) {
    constexpr u64 assumed_rate = 4000;
    u64 rate = 0;
    for (const EventSpec& spec : plan.events) {
        if (!spec.has_samples() || spec.is_brief || is_of_calls(spec.role)) continue;
        rate += spec.frequency != 0 ? spec.frequency : is_timer(spec) ? second / spec.period : assumed_rate;
    }
    return rate;
}

u32 copy_of(const Plan& plan) { return plan.call_graph != CallGraph::none ? plan.stack_bytes : 0; }

u64 bytes_a_second(const Plan& plan) {
    u64 bytes = samples_a_second(plan) * (bare_sample + copy_of(plan));
    for (const EventSpec& spec : plan.events) bytes += is_of_calls(spec.role) ? 160 * mebibyte : 0;
    return bytes;
}

/// Enough for a tenth of a second, within a bound for the whole machine.
size_t suitable_pages(const Plan& plan, size_t cpus) {
    const u64 largest = std::clamp(std::bit_floor(512 * mebibyte / cpus), mebibyte / 2, 64 * mebibyte);
    // A whole machine may keep the recorder waiting far longer than a command does, and at a low rate that is cheap.
    const u64 smallest = plan.samples_whole_cpus ? std::min(4 * mebibyte, largest) : mebibyte / 2;
    return std::clamp(std::bit_ceil(bytes_a_second(plan) / 10), smallest, largest) / page_size();
}

/// Enough for a fifth, where that is cheap. Lent stacks take up to a third of a ring, and on a small machine the
/// recorder has no other CPU to go to when its own is held up.
size_t generous_pages(const Plan& plan, size_t cpus) {
    if (plan.ring_pages != 0) return 0;
    const u64 cheap = std::min(8 * mebibyte, std::bit_floor(32 * mebibyte / cpus));
    return std::min(std::bit_ceil(bytes_a_second(plan) / 5), cheap) / page_size();
}

}  // namespace

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

RingSizes::RingSizes(const Plan& plan, size_t cpus, size_t most_pages)
    : plan_(&plan),
      wanted_(std::max(pages_for_two_samples(copy_of(plan)),
                       plan.ring_pages != 0 ? std::bit_ceil(plan.ring_pages) : suitable_pages(plan, cpus))),
      pages_(std::min(std::max(wanted_, generous_pages(plan, cpus)), most_pages)) {}

size_t RingSizes::pages_for_two_samples(u32 stack_bytes) {
    // That also holds the record of a mapping with the longest path.
    constexpr u64 smallest_ring = 8 * kibibyte;
    return std::bit_ceil(std::max(2 * (bare_sample + stack_bytes), smallest_ring - 1) / page_size() + 1);
}

size_t RingSizes::pages_for(Role role, size_t divisor) const {
    const size_t usual = std::max(pages_ / divisor, pages_for_two_samples(stack_bytes()));
    if (role != Role::tracking && role != Role::switches) return usual;
    const u64 bytes = usual * page_size();
    const u64 share = std::clamp(bytes / 8, is_cramped() ? std::min(bytes / 4, 64 * kibibyte) : 64 * kibibyte,
                                 (role == Role::tracking ? 2 : 8) * mebibyte);
    return std::max(share / page_size(), pages_for_two_samples(0));
}

u32 RingSizes::stack_bytes() const {
    // Whole stacks are worth some risk: the copy is cut only for a ring that would be full within this time,
    constexpr u64 too_soon = 15 * millisecond;
    // and then so that it lasts a little longer than the scheduler may keep the recorder waiting.
    constexpr u64 enough = 30 * millisecond;
    const u32 whole = copy_of(*plan_);
    const auto room_of_sample = [this](u64 time) {
        return pages_ * page_size() / std::max<u64>(samples_a_second(*plan_) * time / second, 4);
    };
    const bool is_kept = plan_->keeps_stack_bytes ? pages_ >= pages_for_two_samples(whole)
                                                  : room_of_sample(too_soon) >= bare_sample + whole;
    if (!is_cramped() || is_kept || whole <= smallest_copy) return whole;
    const u64 room = room_of_sample(enough) / smallest_copy * smallest_copy;
    return static_cast<u32>(std::clamp<u64>(room - std::min(room, bare_sample), smallest_copy, whole));
}

size_t RingSizes::largest_sample() const {
    constexpr u64 largest_fields = 8 * kibibyte;
    const auto has_fields = [](const EventSpec& spec) { return !spec.fields.empty(); };
    return 2 * bare_sample + 8 * u64{plan_->longest_chain} + stack_bytes() +
           (std::ranges::any_of(plan_->events, has_fields) ? largest_fields : 0);
}

bool RingSizes::halve() {
    if (pages_ / 2 < pages_for_two_samples(smallest_copy)) return false;
    pages_ /= 2;
    return true;
}

void RingSizes::fit_limit(std::span<const Role> roles, size_t cpus) {
    rlimit own{};
    getrlimit(RLIMIT_MEMLOCK, &own);
    const Permissions permissions = Permissions::read();
    const auto kibibytes = parse_unsigned(read_line("/proc/sys/kernel/perf_event_mlock_kb"));
    if (permissions.may_lock_memory || permissions.paranoid < 0 || own.rlim_cur == RLIM_INFINITY || !kibibytes) return;
    // The kernel charges the user's allowance first, and each process has its own limit beyond that.
    const u64 of_process = own.rlim_cur / page_size();
    const u64 limit = *kibibytes * kibibyte / page_size() * cpus + of_process;
    const u64 least = roles.size() * (pages_for_two_samples(smallest_copy) + 1) * cpus;
    const u64 for_another = of_process >= least || limit < 2 * least ? 0 : least;
    const auto needed = [&] {
        u64 pages = 0;
        for (const Role role : roles) pages += (pages_for(role) + 1) * cpus;
        return pages;
    };
    // What is merely generous is better left to other recorders.
    if (4 * needed() > limit) pages_ = std::min(pages_, wanted_);
    while (needed() + for_another > limit && halve()) {
    }
}

}  // namespace kprof::events
