#pragma once

#include <unistd.h>

#include <mutex>
#include <set>
#include <string>

#include "base/diagnostics.hpp"
#include "base/output_stream.hpp"
#include "base/reporter.hpp"
#include "base/types.hpp"
#include "render/style.hpp"

namespace kprof::cli {

/// The standard streams. Colour, paging and progress appear only on a terminal.
class Console : public Reporter {
public:
    enum class Colour { automatic, always, never };
    enum class Paging { allowed, never };

    Colour colour = Colour::automatic;
    bool use_pager = true;
    bool verbose = false;
    /// If set, messages are dropped once this is true and standard error takes nothing.
    std::function<bool()> is_interrupted;

    Console();
    Console(const Console&) = delete;
    Console& operator=(const Console&) = delete;
    ~Console() override { end_progress(); }

    [[nodiscard]] render::Style style(int stream = STDOUT_FILENO) const;
    /// A reader that has gone away is no error. `produce` runs a second time if the pager turns out to be missing.
    void print(const OutputStream::Producer& produce, Paging paging = Paging::allowed);
    void print(const std::string& result, Paging paging = Paging::allowed);
    [[nodiscard]] bool has_lost_reader() const { return has_lost_reader_; }
    /// To a file if `path` names one, else to standard output without a pager.
    void deliver(const OutputStream::Producer& produce, const std::string& path);

    /// A result on standard error, where standard output is a command's.
    void print_aside(const std::string& result);
    /// Does the work, and shows the time that passes whenever the work itself shows no progress.
    void wait_for(const std::string& activity, const std::function<void()>& work);
    /// While a screen of kprof's own is up, progress goes to `screen` and messages are held back. Null ends that.
    void lend_to(Reporter* screen);

    /// A line on standard error.
    void say(const std::string& message);
    /// Says each distinct warning once.
    void warn(const std::string& message) override;
    void warn(const Diagnostics& warnings);
    void note(const std::string& message) override { say(message); }
    void detail(const std::string& message) override;
    /// Shows nothing in the first second.
    void progress(const std::string& activity, double fraction) override;
    /// For while another program owns the screen.
    void progress_in_title(const std::string& activity);
    void end_progress();

private:
    [[nodiscard]] bool progress_is_due();

    bool errors_on_terminal_;
    u64 next_progress_;
    bool errors_are_blocked_ = false;
    bool has_lost_reader_ = false;
    bool line_shown_ = false;
    bool title_shown_ = false;
    std::set<std::string> warned_;
    Reporter* screen_ = nullptr;
    std::vector<std::string> held_back_;
    /// Standard error may be written to from several threads.
    std::recursive_mutex mutex_;
};

}  // namespace kprof::cli
