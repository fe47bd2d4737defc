#include <map>
#include <random>

#include "collect/script.hpp"
#include "support/catch.hpp"

namespace kprof::collect::scripted {
namespace {

/// Threads that are born, run, block, are preempted and exit at random, as a recorder of the whole system sees them.
/// Each has a name of its own, while ids are given out again.
class Machine {
public:
    struct Life {
        u64 born = 0;
        u64 died = ~u64{0};
        /// From and until, in microseconds.
        std::map<u64, u64> waits;
    };

    /// Samples are lost one by one, and the other records in stretches, of which the recorder learns the bounds.
    Machine(u64 seed, double sample_loss, double gap_chance)
        : random_(seed), loses_sample_(sample_loss), starts_gap_(gap_chance) {}

    /// Returns its length.
    u64 run(size_t steps) {
        for (size_t step = 0; step < steps; ++step) {
            now_ += 2 + random_() % 50;
            if (starts_gap_(random_)) {
                const u64 until = now_ + random_() % 400;
                end_of_gap_ = std::max(end_of_gap_, until);
                script.at(now_, events::GapRecord{start + until * microsecond});
            }
            act(static_cast<i32>(1 + random_() % 6));
        }
        for (auto& [tid, thread] : threads_) {
            if (thread.state == State::blocked) lives[thread.name].waits.rbegin()->second = now_;
        }
        script.finish(now_);
        return now_;
    }

    Script script{with_wall()};
    std::map<std::string, Life> lives;

private:
    enum class State { unborn, running, preempted, blocked };
    struct Thread {
        State state = State::unborn;
        std::string name;
    };

    void tell(events::Record record) {
        if (now_ > end_of_gap_) script.at(now_, std::move(record));
    }

    void switch_out(i32 tid, bool preempted) {
        if (!loses_sample_(random_)) script.sample(now_, tid, 0x1010, switches);
        tell(events::SwitchRecord{{tid, tid}, true, preempted});
    }

    void act(i32 tid) {
        Thread& thread = threads_[tid];
        const u64 choice = random_() % 20;
        if (thread.state == State::unborn) {
            thread = {State::running, std::to_string(lives.size())};
            lives[thread.name].born = now_;
            script.at(now_, events::ForkRecord{{tid, tid}, {100, 100}});
            script.exec(now_, tid, thread.name);
        } else if (thread.state != State::running) {
            if (thread.state == State::blocked) lives[thread.name].waits.rbegin()->second = now_;
            thread.state = State::running;
            tell(events::SwitchRecord{{tid, tid}});
        } else if (choice == 0) {
            lives[thread.name].died = now_;
            thread.state = State::unborn;
            tell(events::ExitRecord{{tid, tid}});
            switch_out(tid, false);
        } else if (choice < 5) {
            script.sample(now_, tid, 0x1020);
        } else {
            thread.state = choice < 9 ? State::preempted : State::blocked;
            if (thread.state == State::blocked) lives[thread.name].waits[now_] = now_;
            switch_out(tid, thread.state == State::preempted);
        }
    }

    std::mt19937_64 random_;
    std::bernoulli_distribution loses_sample_;
    std::bernoulli_distribution starts_gap_;
    std::map<i32, Thread> threads_;
    u64 now_ = 0;
    u64 end_of_gap_ = 0;
};

}  // namespace

TEST_CASE("whatever is lost, every wait lies within one that happened, and so within its thread's life") {
    for (u64 seed = 0; seed < 300; ++seed) {
        const double gap_chance = seed % 3 == 0 ? 0 : 0.01 * static_cast<double>(seed % 7);
        Machine machine(seed, static_cast<double>(seed % 4) / 4, gap_chance);
        machine.run(500);

        std::map<std::string, double> charged;
        size_t invented = 0;
        for (const Sample& sample : machine.script.samples()) {
            if (sample.event != switches) continue;
            const std::string& name = machine.script.profile.threads[sample.thread].comm;
            const Machine::Life& life = machine.lives.at(name);
            const double end = static_cast<double>(sample.time) + sample.weight / 1000;
            const auto real = life.waits.find(sample.time);
            const bool happened = real != life.waits.end() && end <= static_cast<double>(real->second);
            const bool lived = sample.time >= life.born && end <= static_cast<double>(life.died);
            invented += sample.weight > 0 && happened && lived ? 0 : 1;
            charged[name] += sample.weight / 1000;
        }

        double missing = 0;
        size_t overcharged = 0;
        for (const auto& [name, life] : machine.lives) {
            double waited = 0;
            for (const auto& [from, until] : life.waits) waited += static_cast<double>(until - from);
            overcharged += charged[name] > waited ? 1U : 0U;
            missing += waited - charged[name];
        }
        INFO("seed " << seed);
        CHECK(invented + overcharged == 0);
        CHECK((missing == 0 || (gap_chance != 0 && !machine.script.profile.warnings.all().empty())));
    }
}

TEST_CASE("whatever is lost, the shares of elapsed time add up to the run") {
    for (u64 seed = 0; seed < 100; ++seed) {
        Machine machine(seed, static_cast<double>(seed % 4) / 4, 0.01 * static_cast<double>(seed % 3));
        const u64 duration = machine.run(500);
        double shared = 0;
        for (const Sample& sample : machine.script.samples()) shared += sample.event == wall ? sample.weight : 0;
        INFO("seed " << seed);
        CHECK(shared / 1000 == Approx(static_cast<double>(duration)).margin(0.5));
    }
}

}  // namespace kprof::collect::scripted
