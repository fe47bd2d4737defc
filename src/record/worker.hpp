#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "collect/time_order.hpp"
#include "profile/profile.hpp"

namespace kprof::record {

/// A thread that takes the records of the rings in time order, and other work in its place among them. The first
/// exception ends it.
class Worker {
public:
    /// What one draining of the rings has found.
    struct Pass {
        std::vector<collect::TimedRecord> records;
        /// No later pass has an older record.
        u64 horizon = 0;
        /// So far.
        Losses losses;
    };
    struct Tasks {
        std::function<void(const Pass&)> process;
        /// Called after each job, and at the time that it returns if that is not 0 and no job has come.
        std::function<u64()> follow_up;
    };

    explicit Worker(Tasks tasks) : tasks_(std::move(tasks)), thread_(&Worker::work, this) {}
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    /// What has not been begun is dropped.
    ~Worker();

    void post(std::function<void()> action) { add({std::nullopt, std::move(action)}); }
    /// `then` is called once the records up to the horizon are processed, and before any later one.
    void post(Pass pass, std::function<void()> then = nullptr) { add({std::move(pass), std::move(then)}); }
    /// Returns once it has done all that it was given, or has failed.
    void wait();

    [[nodiscard]] bool has_failed() const { return failed_; }
    /// Throws what stopped it, if anything did.
    void rethrow_failure() const;
    /// 0 until it has started.
    [[nodiscard]] i32 thread_id() const { return thread_id_; }

private:
    struct Job {
        std::optional<Pass> pass;
        std::function<void()> action;
    };

    void add(Job job);
    std::optional<Job> next_job(u64 deadline);
    void work();

    Tasks tasks_;
    collect::TimeOrder order_;
    std::mutex mutex_;
    std::condition_variable has_jobs_;
    std::condition_variable is_idle_;
    std::deque<Job> jobs_;
    bool busy_ = false;
    bool stopping_ = false;
    std::exception_ptr failure_;
    std::atomic<bool> failed_ = false;
    std::atomic<i32> thread_id_ = 0;
    std::thread thread_;
};

}  // namespace kprof::record
