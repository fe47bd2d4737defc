#include "record/worker.hpp"

#include <unistd.h>

#include "base/clock.hpp"

namespace kprof::record {

Worker::~Worker() {
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
    }
    has_jobs_.notify_one();
    thread_.join();
}

void Worker::add(Job job) {
    {
        const std::lock_guard lock(mutex_);
        if (!failure_) jobs_.push_back(std::move(job));
    }
    has_jobs_.notify_one();
}

void Worker::wait() {
    std::unique_lock lock(mutex_);
    is_idle_.wait(lock, [this] { return failure_ || (jobs_.empty() && !busy_); });
}

void Worker::rethrow_failure() const {
    if (failed_) std::rethrow_exception(failure_);
}

std::optional<Worker::Job> Worker::next_job(u64 deadline) {
    std::unique_lock lock(mutex_);
    busy_ = false;
    is_idle_.notify_all();
    const auto has_news = [this] { return stopping_ || !jobs_.empty(); };
    if (deadline == 0) {
        has_jobs_.wait(lock, has_news);
    } else {
        has_jobs_.wait_for(lock, std::chrono::nanoseconds(deadline - std::min(deadline, monotonic_time())), has_news);
    }
    if (stopping_) return std::nullopt;
    busy_ = true;
    // Passes that have piled up go together, which lets the collector spread them over threads.
    constexpr size_t largest_batch = 16'384;
    Job job;
    for (bool first = true;
         !jobs_.empty() && (first || (!job.action && jobs_.front().pass && order_.size() < largest_batch));
         first = false) {
        job = std::move(jobs_.front());
        jobs_.pop_front();
        if (job.pass) order_.add(std::move(job.pass->records));
    }
    return job;
}

void Worker::work() {
    thread_id_ = gettid();
    try {
        for (u64 deadline = 0; std::optional<Job> job = next_job(deadline); deadline = tasks_.follow_up()) {
            if (job->pass) {
                job->pass->records = order_.release(job->pass->horizon);
                tasks_.process(*job->pass);
                // The rings have no room for more until their stacks are given back.
                job->pass.reset();
            }
            if (job->action) job->action();
        }
    } catch (...) {
        const std::lock_guard lock(mutex_);
        failure_ = std::current_exception();
        failed_ = true;
        jobs_.clear();
        is_idle_.notify_all();
    }
}

}  // namespace kprof::record
