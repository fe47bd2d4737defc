#include "record/intake.hpp"

#include <linux/perf_event.h>

#include "base/clock.hpp"

namespace kprof::record {
namespace {

using events::Role;

/// A record is stamped a moment before it appears in its ring.
constexpr u64 ordering_margin = 2 * millisecond;
constexpr std::array counted_by_events{&Losses::process_records, &Losses::calls, &Losses::in_kernel};

}  // namespace

Intake::Intake(const Setup& setup, python::Walker* walker)
    : setup_(setup), walker_(walker), arguments_(setup.processes_folder()) {
    buffer_.expects_python = walker_ != nullptr && !walker_->obstacle();
}

void Intake::begin_run() {
    losses_before_run_ = buffer_.losses();
    earlier_readings_ = {};
    advanced_ = skipped_periods_ = 0;
    horizon_ = monotonic_time() - ordering_margin;
}

void Intake::note_if_exec(Bytes record, const events::Decoder& decoder) {
    if (decoder.header(record).type != PERF_RECORD_COMM) return;
    const auto comm = std::get<events::CommRecord>(decoder.decode(record));
    if (comm.exec) arguments_.note_exec(comm.task.pid, decoder.time(record));
}

bool Intake::drain(events::EventSet& events) {
    const u64 before = std::exchange(horizon_, monotonic_time() - ordering_margin);
    const Losses losses_before = buffer_.losses();
    bool has_news = false;
    const auto keep = [&](Bytes record, Role ring) {
        has_news |= ring == Role::tracking;
        if (ring == Role::tracking && setup_.options.request.wall) note_if_exec(record, events.decoder());
        return buffer_.add(record, ring, events.decoder());
    };
    const u64 debts = events.drain(
        {keep, [this](events::StackLoan& loan) { buffer_.recall(loan); },
         [&](Role ring, bool overflowed) { buffer_.end_ring(ring, overflowed, before, monotonic_time()); }});
    arguments_.look();
    if (walker_ != nullptr && buffer_.losses().in_kernel != losses_before.in_kernel)
        to_discount_.in_kernel += walker_->take_overflows();
    for (const auto counter : counted_by_events) {
        const u64 discount = std::min(to_discount_.*counter, buffer_.losses().*counter - losses_before.*counter);
        buffer_.losses().*counter -= discount;
        to_discount_.*counter -= discount;
    }
    const u64 repeated = std::min({debts, advanced_, buffer_.losses().in_kernel - losses_before.in_kernel});
    buffer_.losses().in_kernel -= repeated;
    advanced_ -= repeated;
    return has_news;
}

void Intake::note_gap(Role ring, u64 from) { buffer_.end_ring(ring, true, from, monotonic_time()); }

events::EventSet::CounterTimes Intake::counter_times(const events::EventSet& events) const {
    return Readings{.times = events.counter_times()}.since({.times = earlier_readings_.times}).times;
}

Readings Intake::read_events(const events::EventSet& events) {
    const Readings now{events.totals(), events.counter_times()};
    return now.since(std::exchange(earlier_readings_, now));
}

void Intake::count_last_losses(events::EventSet& events) {
    // The kernel tells of a loss with its next record, so the last ones show only in the counters.
    Losses counted = losses_before_run_;
    for (size_t i = 0; i < earlier_readings_.totals.size(); ++i) {
        const Role role = setup_.plan.events[i].role;
        if (role == Role::switches || role == Role::timed_stacks) continue;
        (role == Role::tracking ? counted.process_records
         : is_of_calls(role)    ? counted.calls
                                : counted.in_kernel) += earlier_readings_.totals[i].lost;
    }
    if (!events.take_debts())
        skipped_periods_ = counted.in_kernel - std::min(counted.in_kernel, buffer_.losses().in_kernel);
    counted.in_kernel -= skipped_periods_;
    for (const auto counter : counted_by_events) {
        const u64 untold = counted.*counter - std::min(counted.*counter, buffer_.losses().*counter);
        buffer_.losses().*counter += untold;
        (counter == &Losses::in_kernel ? advanced_ : to_discount_.*counter) += untold;
    }
}

Readings Intake::end_part(events::EventSet& events, u64 end) {
    Readings readings = read_events(events);
    for (drain(events); horizon_ < end; drain(events)) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    count_last_losses(events);
    return readings;
}

Readings Intake::end_run(events::EventSet& events) {
    drain(events);
    Readings readings = read_events(events);
    count_last_losses(events);
    if (walker_ != nullptr) walker_->take_overflows();
    to_discount_ = {};
    return readings;
}

}  // namespace kprof::record
