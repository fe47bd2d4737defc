#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/record_options.hpp"
#include "session/control.hpp"
#include "session/daemon.hpp"

namespace kprof::cli {
namespace {

using session::Store;

/// Lets go of the terminal, the folder and every inherited descriptor, any of which a caller might be waiting on.
void detach() {
    for (const std::string& entry : list_folder("/proc/self/fd")) {
        const int number = static_cast<int>(parse_unsigned(entry).value_or(0));
        if (number > STDERR_FILENO && fcntl(number, F_GETFD) == 0) close(number);
    }
    const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) dup2(nothing.get(), stream);
    if (chdir("/") != 0) _exit(exit_code::failure);
}

class Session : public Verb {
public:
    explicit Session(Console& console)
        : Verb(console, {"session",
                         "Control a background recorder, as opcontrol and kgmon did",
                         {"start [RECORD OPTIONS]", "stop | dump | save NAME | reset | shutdown | status | list"},
                         {"sudo kprof session start", "sudo kprof session stop", "sudo kprof session save nightly",
                          "sudo kprof report session:nightly", "sudo kprof session shutdown"},
                         false,
                         {"start", "stop", "dump", "save", "reset", "shutdown", "status", "list"}}) {
        add_sampling_options(*this, options_);
        observe_options([this](const std::string& given) { given_.push_back(given); });
    }

private:
    int run(const std::vector<std::string>& arguments) override {
        const std::vector<std::string>& actions = description().actions;
        const std::string action = arguments.empty() ? "" : arguments.front();
        if (std::find(actions.begin(), actions.end(), action) == actions.end())
            fail("session takes one of {}{}", join(actions, ", "), suggest(action, actions));
        if (arguments.size() != (action == "save" ? 2 : 1))
            fail("session {} takes {}", action, action == "save" ? "one NAME" : "no other argument");
        if (action != "start" && !given_.empty()) fail("{} goes with `session start`", given_.front());

        const Store store(Store::Missing::create);
        // One verb at a time, so that two starts give one recorder.
        turn_ = store.lock("control.lock");
        if (action == "start") {
            start(store);
        } else if (action == "save") {
            store.check_new_name(arguments[1]);
            if (!ask_recorder(store, "save " + arguments[1])) store.save(arguments[1]);
        } else if (action == "reset") {
            if (!ask_recorder(store, action)) store.reset();
        } else if (action == "shutdown") {
            shut_down(store);
        } else if (action == "status") {
            console_.print(render::Style().wrap(ask_recorder(store, action).value_or("not running")),
                           Console::Paging::never);
        } else if (action == "list") {
            list(store);
        } else if (!ask_recorder(store, action)) {
            fail("no recorder is running for {}; begin with `kprof session start`", store.location());
        }
        return exit_code::done;
    }

    static void shut_down(const Store& store) {
        if (ask_recorder(store, "shutdown")) static_cast<void>(store.lock(session::recorder_lock));
    }

    void start(const Store& store) {
        const std::string settings = given_.empty() ? "the whole system" : join(given_, " ");
        const auto running = ask_recorder(store, "settings");
        if (running && (given_.empty() || running == settings)) {
            ask_recorder(store, "start");
            return;
        }
        if (running && ask_recorder(store, "status").value_or("").starts_with("recording"))
            fail("the recorder is running with other options ({}); run `kprof session stop` first", *running);
        options_.scope.whole_system |= options_.scope.is_command();
        const record::Setup setup = prepare_recording(options_, console_);
        console_.warn(setup.plan.warnings);
        shut_down(store);
        launch(store, setup, settings);
        console_.say(
            fmt::format("recording {}; read it with `kprof report session:current`", setup.plan.events.front().name));
    }

    void launch(const Store& store, const record::Setup& setup, const std::string& settings) {
        std::array<int, 2> ends{};
        if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
            fail("cannot start the recorder: {}", describe_errno());
        const Descriptor ours(ends[0]);
        Descriptor theirs(ends[1]);
        const pid_t child = fork();
        if (child < 0) fail("cannot start the recorder: {}", describe_errno());
        if (child == 0) {
            turn_ = {};
            if (setsid() < 0 || fork() != 0) _exit(exit_code::done);
            detach();
            session::run_daemon(store, setup, settings, std::move(theirs));
            _exit(exit_code::done);
        }
        theirs = {};
        waitpid(child, nullptr, 0);
        session::receive_outcome(ours);
    }

    void list(const Store& store) {
        std::string text;
        for (const std::string& name : store.names()) text += render::Style().fit(name, 0) + '\n';
        console_.print(text, Console::Paging::never);
    }

    record::Options options_;
    std::vector<std::string> given_;
    Descriptor turn_;
};

}  // namespace

std::unique_ptr<Verb> make_session(Console& console) { return std::make_unique<Session>(console); }

}  // namespace kprof::cli
