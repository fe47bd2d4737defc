#pragma once

#include "base/reporter.hpp"
#include "tui/feed.hpp"
#include "tui/navigator.hpp"
#include "tui/profile_source.hpp"
#include "tui/prompt.hpp"
#include "tui/surround.hpp"

namespace kprof::tui {

/// The screen of `browse` and `top`: it turns keys into steps, and draws where they lead. As a reporter, it shows the
/// progress of a step that takes long.
class Browser : public Reporter {
public:
    struct Live {
        Feed& feed;
        ProfileSource& source;
        /// After this many snapshots it quits; 0 for never.
        u64 iterations = 0;
        /// Where the whole recording is kept, if anywhere.
        std::string trace;
    };
    struct Settings {
        std::string title;
        Place start;
        std::optional<analysis::Waits> waits;
        FILE* output = nullptr;
        bool colour = true;
        std::optional<Live> live;
    };

    /// Takes the terminal, unless it throws.
    Browser(Source& source, Settings settings);

    /// Until the user quits. Returns what is worth keeping in sight afterwards, a line for each.
    std::vector<std::string> run();

    void progress(const std::string& activity, double fraction) override;

private:
    void draw();
    void keep_screen();
    [[nodiscard]] Surround surround();
    [[nodiscard]] Phrase live_state();
    /// Returns whether there is more to do while no key waits.
    bool prepare_names();
    /// Returns whether the screen has changed.
    bool take_news();
    [[nodiscard]] bool is_frozen();

    void handle(const Key& key);
    void handle_prompt(const Key& key);
    void handle_range(const Key& key);
    bool handle_mouse(const Key& key);
    bool handle_pages(char32_t key);
    bool handle_live(char32_t key);
    bool change_view(char32_t key);
    void take_step(const Key& key);

    void begin_search();
    void begin_range(std::optional<size_t> anchor);
    void begin_saving();
    void show_command();
    void show_output();
    [[nodiscard]] bool is_zoomed();

    Source& source_;
    Settings settings_;
    Navigator navigator_;
    Terminal terminal_;

    /// At most one of these three has the keys.
    std::optional<Prompt> prompt_;
    std::optional<RangePicker> range_;
    std::unique_ptr<Pane> page_;
    /// Until the next key.
    Phrase message_;
    std::vector<std::string> farewell_;
    bool is_over_ = false;
    FunctionId names_prepared_ = 0;

    bool is_held_ = false;
    u64 snapshots_ = 0;
    /// Where the present snapshot lies in the recording.
    Window stretch_;
    std::string ending_;
    /// The file that has the present snapshot, and the query that it was saved with.
    std::optional<std::pair<std::string, std::vector<std::string>>> saved_;
};

}  // namespace kprof::tui
