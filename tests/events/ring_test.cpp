#include "events/ring.hpp"

#include <linux/perf_event.h>
#include <sys/mman.h>

#include <random>

#include "support/catch.hpp"

namespace kprof::events {
namespace {

/// Writes into a ring as the kernel does: never past the tail, and over anything before it.
class Producer {
public:
    static constexpr size_t page = 4096;
    static constexpr size_t capacity = 16 * page;

    explicit Producer(char* mapping)
        : control_(*reinterpret_cast<perf_event_mmap_page*>(mapping)), data_(mapping + page) {
        control_.data_offset = page;
        control_.data_size = capacity;
    }

    [[nodiscard]] size_t room() const { return capacity - (control_.data_head - control_.data_tail); }

    void write(const std::string& body) {
        ByteWriter record(std::endian::native);
        record.write(perf_event_header{PERF_RECORD_SAMPLE, 0, static_cast<u16>(body.size() + 8)});
        record.append(body);
        // The head moves once. QEMU 7.2 can take a page for code long after AArch64 has cleared it, and then spends
        // microseconds on each store to it.
        u64 head = control_.data_head;
        for (const char byte : record.bytes()) data_[head++ % capacity] = byte;
        control_.data_head = head;
    }

private:
    perf_event_mmap_page& control_;
    char* data_;
};

Mapping memory_for_ring() {
    return Mapping::create({}, Producer::page + Producer::capacity, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS);
}

}  // namespace

TEST_CASE("lent stacks keep their bytes however late they are read, and never fill the ring") {
    Mapping mapping = memory_for_ring();
    Producer kernel(mapping.data());
    Ring ring(std::move(mapping), 3000);
    std::mt19937 random(1);
    std::deque<std::string> written;
    std::deque<std::shared_ptr<StackLoan>> unread;
    size_t read = 0;
    size_t recalled = 0;

    for (int pass = 0; pass < 400; ++pass) {
        for (size_t left = random() % (pass % 10 == 0 ? 100 : 8); left > 0 && kernel.room() > 3000; --left)
            kernel.write(written.emplace_back(8 + random() % 300 * 8, static_cast<char>(random())));
        ring.drain(
            [&](Bytes record) { return unread.emplace_back(std::make_shared<StackLoan>(record.substr(8), false)); },
            [&](StackLoan& loan) {
                const auto copy = std::make_shared<const std::string>(loan.bytes());
                loan.move_to(*copy, copy);
                ++recalled;
            });
        CHECK(kernel.room() >= Producer::capacity * 2 / 3);
        // The reader keeps up for a while, and then stalls for a while.
        for (; pass % 40 < 30 && !unread.empty(); unread.pop_front(), written.pop_front(), ++read)
            REQUIRE(unread.front()->bytes() == written.front());
    }
    CHECK((recalled > read / 10 && recalled < read * 3 / 4));
}

TEST_CASE("a ring may owe word of a loss from when it is nearly full until its next record") {
    Mapping mapping = memory_for_ring();
    Producer kernel(mapping.data());
    Ring ring(std::move(mapping), 10'008);
    const auto owes_after = [&](std::initializer_list<int> passes) {
        for (int records : passes) {
            for (; records > 0; --records) kernel.write(std::string(10'000, 'x'));
            ring.drain([](Bytes) { return nullptr; }, [](StackLoan&) {});
        }
        return ring.take_debt();
    };
    CHECK(!owes_after({5}));
    CHECK(!owes_after({6, 1}));
    CHECK(owes_after({6, 0}));
    CHECK(!owes_after({0}));
}

TEST_CASE("a stack that is moved while it is being read is read again") {
    const std::string in_ring = "overwritten";
    const std::string copy = "right";
    StackLoan loan(in_ring, false);
    std::vector<std::string> seen;
    loan.read([&](Bytes stack) {
        seen.emplace_back(stack);
        loan.move_to(copy, nullptr);
    });
    CHECK(seen == std::vector{in_ring, copy});
}

}  // namespace kprof::events
