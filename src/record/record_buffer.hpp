#pragma once

#include <memory>
#include <vector>

#include "collect/time_order.hpp"
#include "events/decoder.hpp"
#include "events/event_spec.hpp"
#include "profile/profile.hpp"
#include "python/messages.hpp"

namespace kprof::record {

/// Holds records between the rings and the collector, in bounded memory. Under pressure it first shortens stack copies
/// and then drops samples, but never a record about processes or mappings, and it counts both.
/// One thread adds; any thread may let go of the records.
class RecordBuffer {
public:
    static constexpr size_t default_capacity = size_t{256} << 20;

    explicit RecordBuffer(size_t capacity = default_capacity);

    /// A sample's stack isn't copied but borrowed, and the result is that loan.
    std::shared_ptr<events::StackLoan> add(Bytes record, events::Role ring, const events::Decoder& decoder);
    void recall(events::StackLoan& loan);
    /// Notes a gap if the ring's records tell of waits, and it or this buffer had no room for some. The ring had room
    /// at the time `from`, and has again at `until`.
    void end_ring(events::Role ring, bool overflowed, u64 from, u64 until);
    /// The records added since the last call.
    std::vector<collect::TimedRecord> take();

    /// Whether a sample of an unknown event is a message from the Python walker.
    bool expects_python = false;

    /// Includes what the kernel's own records say that it lost.
    [[nodiscard]] Losses& losses() { return losses_; }
    [[nodiscard]] size_t bytes_in_use() const;

private:
    struct Pool;

    char* allocate(size_t size);
    void keep(Bytes record, u64 time, Bytes python = {});
    void add_message(Bytes record);
    std::shared_ptr<events::StackLoan> add_sample(Bytes record, events::Role ring, const events::Decoder& decoder);

    size_t capacity_;
    std::shared_ptr<Pool> pool_;
    std::shared_ptr<char> block_;
    size_t used_ = 0;
    std::vector<collect::TimedRecord> added_;
    std::string without_stack_;
    Losses losses_;
    python::WalkPairer walks_;
    /// Of the ring that is being drained: the time of the last record kept, and whether a later one wasn't.
    u64 last_kept_ = 0;
    bool has_dropped_ = false;
};

}  // namespace kprof::record
