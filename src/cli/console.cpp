#include "cli/console.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <memory>

#include "base/clock.hpp"
#include "base/environment.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

namespace kprof::cli {
namespace {

size_t terminal_width(int descriptor) {
    winsize size{};
    if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col != 0) return size.ws_col;
    return parse_unsigned(environment("COLUMNS")).value_or(80);
}

/// Returns the errno of a failure.
int put(FILE* stream, std::string_view text) {
    return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0 ? 0 : errno;
}

/// Stops as soon as a write fails, and returns its errno.
int produce_into(FILE* stream, const OutputStream::Producer& produce) {
    struct WriteFailure : std::exception {
        explicit WriteFailure(int code) : error(code) {}
        int error;
    };
    try {
        OutputStream::run(produce, [stream](Bytes piece) {
            if (const int error = put(stream, piece)) throw WriteFailure(error);
        });
    } catch (const WriteFailure& failure) {
        return failure.error;
    }
    return 0;
}

/// Returns false if there is no pager to be had.
bool page(const OutputStream::Producer& produce) {
    const std::string pager = environment("PAGER", "less 2>/dev/null");
    if (pager.empty()) return false;
    // Quit at once if it fits, pass colours through, and leave the text on the screen.
    setenv("LESS", "FRX", 0);
    // NOLINTNEXTLINE(cert-env33-c): PAGER is a shell command by convention
    std::unique_ptr<FILE, int (*)(FILE*)> pipe(popen(pager.c_str(), "w"), pclose);
    if (!pipe) return false;
    const auto previous = std::signal(SIGINT, SIG_IGN);
    produce_into(pipe.get(), produce);
    const int status = pclose(pipe.release());
    std::signal(SIGINT, previous);
    return !WIFEXITED(status) || WEXITSTATUS(status) != 127;
}

}  // namespace

Console::Console()
    : errors_on_terminal_(isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb"),
      next_progress_(monotonic_time() + second) {}

render::Style Console::style(int stream) const {
    const bool terminal = isatty(stream) != 0;
    const bool suits_colour = terminal && environment("NO_COLOR").empty() && environment("TERM") != "dumb";
    return {colour == Colour::always || (colour == Colour::automatic && suits_colour),
            terminal ? terminal_width(stream) : 0};
}

void Console::print(const OutputStream::Producer& produce, Paging paging) {
    end_progress();
    std::signal(SIGPIPE, SIG_IGN);
    if (paging == Paging::allowed && use_pager && isatty(STDOUT_FILENO) != 0 && page(produce)) return;
    const int error = produce_into(stdout, produce);
    has_lost_reader_ = error == EPIPE;
    if (error != 0 && error != EPIPE) fail("cannot write to standard output: {}", describe_errno(error));
}

void Console::print(const std::string& result, Paging paging) {
    print([&result](OutputStream& out) { out << result; }, paging);
}

void Console::deliver(const OutputStream::Producer& produce, const std::string& path) {
    if (path.empty() || path == "-") return print(produce, Paging::never);
    std::signal(SIGXFSZ, SIG_IGN);
    OutputFile file(path);
    OutputStream::run(produce, [&file](Bytes piece) { file.write(piece); });
    file.publish();
}

void Console::print_aside(const std::string& result) {
    end_progress();
    if (const int error = put(stderr, result)) fail("cannot write to standard error: {}", describe_errno(error));
}

void Console::wait_for(const std::string& activity, const std::function<void()>& work) {
    const u64 start = monotonic_time();
    std::future<void> ticker;
    // The ticker also ends when this is broken by an exception.
    std::promise<void> done;
    ticker = std::async(std::launch::async, [&, waiting = done.get_future()] {
        while (waiting.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout) {
            const std::lock_guard lock(mutex_);
            if (monotonic_time() > next_progress_ + 400 * millisecond)
                progress(fmt::format("{}: {} s; Ctrl-C gives up", activity, (monotonic_time() - start) / second), -1);
        }
        end_progress();
    });
    work();
}

void Console::lend_to(Reporter* screen) {
    const std::lock_guard lock(mutex_);
    screen_ = screen;
    for (const std::string& message : std::exchange(held_back_, {})) say(message);
}

void Console::say(const std::string& message) {
    const std::lock_guard lock(mutex_);
    if (screen_ != nullptr) return held_back_.push_back(message);
    if (is_interrupted && !errors_are_blocked_) errors_are_blocked_ = !wait_for_room(STDERR_FILENO, is_interrupted);
    if (errors_are_blocked_) return;
    end_progress();
    std::string text = "kprof: ";
    for (const std::string_view line : split(message, '\n')) text += printable(line) + '\n';
    put(stderr, text);
}

void Console::warn(const std::string& message) {
    const std::lock_guard lock(mutex_);
    // A recording may go on for ever.
    constexpr size_t most_remembered = 1000;
    if (warned_.size() == most_remembered) warned_.clear();
    if (warned_.insert(message).second) say("warning: " + printable(message));
}

void Console::warn(const Diagnostics& warnings) {
    for (const std::string& sentence : warnings.sentences()) warn(sentence);
}

void Console::detail(const std::string& message) {
    if (verbose) say(printable(message));
}

bool Console::progress_is_due() {
    if (!errors_on_terminal_ || monotonic_time() < next_progress_) return false;
    next_progress_ = monotonic_time() + 100 * millisecond;
    // After Ctrl-S, writing would hold up the work.
    pollfd errors{STDERR_FILENO, POLLOUT, 0};
    return poll(&errors, 1, 0) > 0;
}

void Console::progress(const std::string& activity, double fraction) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return;
    if (screen_ != nullptr) return screen_->progress(activity, fraction);
    if (!progress_is_due()) return;
    constexpr size_t bar = 20;
    const auto done = static_cast<size_t>(std::clamp(fraction, 0.0, 1.0) * bar);
    const std::string meter = fraction < 0 ? ""
                                           : fmt::format("[{}{}] {:3.0f}% ", std::string(done, '#'),
                                                         std::string(bar - done, '.'), 100 * fraction);
    put(stderr, '\r' + clip(meter + printable(activity), terminal_width(STDERR_FILENO) - 1) + "\x1b[K");
    line_shown_ = true;
}

void Console::progress_in_title(const std::string& activity) {
    if (progress_is_due())
        put(stderr, fmt::format("{}\x1b]2;kprof: {}\a", std::exchange(title_shown_, true) ? "" : "\x1b[22;2t",
                                printable(activity)));
}

void Console::end_progress() {
    const std::lock_guard lock(mutex_);
    if (std::exchange(line_shown_, false)) put(stderr, "\r\x1b[K");
    if (std::exchange(title_shown_, false)) put(stderr, "\x1b]2;\a\x1b[23;2t");
}

}  // namespace kprof::cli
