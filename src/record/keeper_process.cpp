#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <filesystem>

#include "base/clock.hpp"
#include "base/procfs.hpp"
#include "base/system_roots.hpp"
#include "record/keeper_messages.hpp"
#include "record/workload.hpp"

namespace kprof::record {
namespace {

Descriptor open_stream(const std::string& path) {
    if (path.empty()) return {};
    Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600));
    if (!file) fail("cannot write {}: {}", path, describe_errno());
    return file;
}

void pin(i32 pid, u32 cpu) {
    std::vector<cpu_set_t> only(cpu / CPU_SETSIZE + 1);
    const size_t size = only.size() * sizeof(cpu_set_t);
    CPU_SET_S(cpu, size, only.data());
    if (sched_setaffinity(pid, size, only.data()) != 0)
        fail("cannot keep a command on CPU {}: {}", cpu, describe_errno());
}

/// Builds leave folders that may not be written to, as Go's module cache.
void remove_tree(const std::string& folder) {
    namespace fs = std::filesystem;
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
        if (entry->symlink_status(error).type() == fs::file_type::directory)
            fs::permissions(*entry, fs::perms::owner_all, fs::perm_options::add, error);
    }
    fs::remove_all(folder, error);
}

/// One command, from its fork until the last of its descendants is gone.
class Charge {
public:
    Charge(const nlohmann::json& job, const OwnProcess& state, i32 group)
        : descendants_(processes_folder(SystemRoots().proc)),
          input_(open("/dev/null", O_RDONLY | O_CLOEXEC)),
          output_(open_stream(job["output"])),
          errors_(open_stream(job["errors"])),
          workload_(job["command"], state, {input_.get(), output_.get(), errors_.get()}, descendants_, job["folder"]) {
        // In kprof's group it has the terminal, as any command that the user typed.
        setpgid(workload_.pid(), group);
        if (job.contains("cpu")) pin(workload_.pid(), job["cpu"]);
    }

    [[nodiscard]] i32 pid() const { return workload_.pid(); }

    void release() {
        started_ = monotonic_time();
        workload_.release();
        is_running_ = true;
    }

    /// Once, when the command has ended.
    std::optional<nlohmann::json> look() {
        const std::optional<u32> status = workload_.poll();
        if (!status || !std::exchange(is_running_, false)) return std::nullopt;
        const u64 elapsed = monotonic_time() - started_;
        const Usage usage = descendants_.usage();
        nlohmann::json ending{{"status", *status},
                              {"elapsed", elapsed},
                              {"time", usage.time},
                              {"system_time", usage.system_time},
                              {"page_faults", usage.page_faults},
                              {"error", usage.error}};
        if (usage.switches) ending["switches"] = *usage.switches;
        return ending;
    }

    nlohmann::json clear() {
        const auto survivors = workload_.poll() ? descendants_.survivors() : std::vector<Account::Party>();
        const bool all_ended = descendants_.end_all([this] { workload_.poll(); });
        return {{"survivors", survivors},
                {"peak_memory", descendants_.peak_memory()},
                {"peak_is_bound", descendants_.peak_memory() <= inherited_memory_},
                {"has_escaped", !all_ended}};
    }

private:
    Descendants descendants_;
    Descriptor input_;
    Descriptor output_;
    Descriptor errors_;
    Workload workload_;
    u64 inherited_memory_ = workload_.inherited_memory(processes_folder(SystemRoots().proc));
    u64 started_ = 0;
    bool is_running_ = false;
};

class Keeping {
public:
    explicit Keeping(const Descriptor& channel) : channel_(channel), group_(getpgrp()) {
        // What kills kprof by its group or its name must leave this process to tidy up.
        setpgid(0, 0);
        prctl(PR_SET_NAME, "keeper");
    }

    void serve() {
        while (true) {
            std::array entries{pollfd{channel_.get(), POLLIN, 0}, pollfd{state_.signal_descriptor(), POLLIN, 0}};
            poll(entries.data(), entries.size(), -1);
            while (state_.next_signal()) {
            }
            if (const auto ending = charge_ ? charge_->look() : std::nullopt)
                send_message(channel_, Topic::ended, *ending);
            if (entries[0].revents == 0) continue;
            const std::optional<Message> request = receive_message(channel_);
            if (!request) break;
            try {
                obey(*request);
            } catch (const Error& error) {
                // kprof waits for that reply or for this process's end.
                if (request->topic == Topic::clear) break;
                send_message(channel_, Topic::failed, error.what());
            }
        }
        if (charge_) charge_->clear();
        for (const std::string& folder : folders_) remove_tree(folder);
    }

private:
    void obey(const Message& request) {
        if (request.topic == Topic::prepare) {
            send_message(channel_, Topic::prepared, charge_.emplace(request.body, state_, group_).pid());
        } else if (request.topic == Topic::remove_at_end) {
            folders_.push_back(request.body);
        } else if (request.topic == Topic::release) {
            charge_.value().release();
        } else {
            const nlohmann::json remains = charge_.value().clear();
            charge_.reset();
            send_message(channel_, Topic::cleared, remains);
        }
    }

    const Descriptor& channel_;
    i32 group_;
    OwnProcess state_;
    std::optional<Charge> charge_;
    std::vector<std::string> folders_;
};

}  // namespace

void serve_as_keeper(const Descriptor& channel) { Keeping(channel).serve(); }

}  // namespace kprof::record
