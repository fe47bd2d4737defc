#include "session/daemon.hpp"

#include <unistd.h>

#include "base/text.hpp"
#include "record/own_process.hpp"
#include "record/run_sampler.hpp"
#include "record/trace_recording.hpp"
#include "session/control.hpp"

namespace kprof::session {
namespace {

/// From a start to the next stop: a whole trace of its own, so that no later kernel or process can change its names.
struct Stretch {
    Stretch(const Store& store, const record::Setup& setup)
        : file(store.add_segment()),
          recording(setup, [this, &store](Bytes chunk) { write_all(file, chunk, store.location()); }) {}

    Descriptor file;
    record::TraceRecording recording;
    std::optional<record::RunSampler> sampler;
};

class Daemon {
public:
    Daemon(const Store& store, record::Setup setup, std::string settings)
        : store_(store),
          setup_(std::move(setup)),
          settings_(std::move(settings)),
          lock_(store.lock(recorder_lock)),
          listener_(listen_for_requests(store)) {
        start();
    }

    void serve() {
        while (!done_ && !state_.next_signal()) {
            if (stretch_) {
                stretch_->sampler->pump({listener_.get(), state_.signal_descriptor()});
                if (stretch_->recording->has_failed() || !stretch_->sampler->events().target_is_alive()) stop_unasked();
            } else {
                std::array<pollfd, 2> entries{{{listener_.get(), POLLIN, 0}, {state_.signal_descriptor(), POLLIN, 0}}};
                poll(entries.data(), entries.size(), -1);
            }
            answer_request(listener_, [this](const std::string& request) { return handle(request); });
        }
        stop_unasked();
    }

private:
    void start_again() {
        if (stretch_) return;
        setup_.find_timed_sites();
        start();
    }

    void start() {
        auto stretch = std::make_unique<Stretch>(store_, setup_);
        try {
            stretch->sampler.emplace(*stretch->recording, 0).let_doze();
        } catch (const Error&) {
            // An empty file is no part of the session, while a bare start would make it incomplete.
            if (ftruncate(stretch->file.get(), 0) != 0) stretch->recording->finish();
            throw;
        }
        stretch_ = std::move(stretch);
        failure_.clear();
    }

    void stop() {
        const std::unique_ptr<Stretch> stretch = std::move(stretch_);
        if (!stretch) return;
        stretch->sampler->finish();
        stretch->recording->finish();
    }

    void stop_unasked() {
        try {
            stop();
        } catch (const std::exception& error) {
            failure_ = error.what();
        }
    }

    void while_paused(const std::function<void()>& action) {
        const bool was_recording = stretch_ != nullptr;
        stop();
        action();
        if (was_recording) start_again();
    }

    std::string handle(const std::string& request) {
        if (request == "settings") return settings_;
        if (request == "start") start_again();
        if (request == "shutdown") done_ = true;
        if (request == "stop" || request == "shutdown") stop();
        if (request == "reset") while_paused([this] { store_.reset(); });
        if (request.starts_with("save ")) while_paused([&] { store_.save(request.substr(5)); });
        if (request == "dump" && stretch_) {
            stretch_->recording->drain(stretch_->sampler->events());
            stretch_->recording->release_held_samples(stretch_->sampler->events());
            stretch_->recording->sync();
        }
        const bool expects_data = request == "stop" || request == "dump" || request == "shutdown";
        if (expects_data && !failure_.empty()) fail("recording had already stopped: {}", failure_);
        return fmt::format("{} (pid {}): {}{}", stretch_ ? "recording" : "stopped", getpid(), settings_,
                           failure_.empty() ? "" : "; it failed: " + failure_);
    }

    const Store& store_;
    record::Setup setup_;
    std::string settings_;
    record::OwnProcess state_;
    Descriptor lock_;
    Descriptor listener_;
    std::unique_ptr<Stretch> stretch_;
    std::string failure_;
    bool done_ = false;
};

}  // namespace

void run_daemon(const Store& store, const record::Setup& setup, const std::string& settings, Descriptor starter) {
    std::optional<Daemon> daemon;
    send_outcome(starter, [&] {
        daemon.emplace(store, setup, settings);
        return "";
    });
    starter = {};
    if (daemon) daemon->serve();
}

}  // namespace kprof::session
