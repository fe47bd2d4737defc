#include "base/text.hpp"
#include "tui/browser.hpp"
#include "tui/command.hpp"
#include "tui/help.hpp"
#include "tui/narrowing.hpp"

namespace kprof::tui {

void Browser::handle(const Key& key) {
    if (key.code == Key::redraw) return;
    is_over_ = key.code == Key::hangup || (key.code == 'q' && (!prompt_ || !Surround::fits(terminal_)));
    if (is_over_ || !Surround::fits(terminal_) || (key.code == Key::release && !range_)) return;
    message_ = {};
    if (prompt_) return handle_prompt(key);
    if (range_) return handle_range(key);
    if (page_) {
        if (page_->handle(key, surround().area_on(terminal_)) == Pane::Effect::ignored) page_.reset();
        return;
    }
    if (!handle_mouse(key) && !handle_pages(key.code) && !handle_live(key.code) && !change_view(key.code))
        take_step(key);
}

void Browser::handle_prompt(const Key& key) {
    if (prompt_->edit(key)) return prompt_->change(prompt_->text);
    if (key.code != Key::enter && key.code != Key::escape && key.code != Key::backspace) return;
    const Prompt done = *std::exchange(prompt_, std::nullopt);
    key.code == Key::enter && !done.text.empty() ? done.accept(done.text) : done.cancel();
}

void Browser::handle_range(const Key& key) {
    const bool is_typed = (key.code >= '0' && key.code <= '9') || key.code == '.' || key.code == ',';
    if (is_typed || key.code == Key::escape || key.code == Key::backspace) {
        range_.reset();
        navigator_.go_back();
        if (!is_typed) return;
        const auto accept = [this](const std::string& text) {
            Place next = navigator_.place();
            next.query.window = analysis::parse_window(text);
            next.strip = {};
            navigator_.go(std::move(next));
        };
        prompt_ = {.label = "Range, as FROM,TO in seconds: ",
                   .text = to_utf8(key.code),
                   .accept = accept,
                   .holds_picture = true};
        return;
    }
    Place next = navigator_.place();
    if (!range_->handle(key, {*surround().chart}, next)) range_.reset();
    navigator_.amend(std::move(next));
}

bool Browser::handle_mouse(const Key& key) {
    if (key.code != Key::press) return false;
    const Surround around = surround();
    const Area area = around.area_on(terminal_);
    if (key.row == Surround::tabs_row) {
        if (const auto view = around.tab_at(key.column)) change_view('1' + static_cast<char32_t>(*view));
    } else if (key.row == Surround::strip_row && around.chart != nullptr) {
        begin_range(Strip{*around.chart}.column_at(key.column));
    } else if (key.row >= area.top + area.rows) {
        handle_pages(key.row + 1 == terminal_.rows() ? '?' : 'w');
    }
    return key.row < area.top || key.row >= area.top + area.rows;
}

bool Browser::handle_pages(char32_t key) {
    if (key == '?') {
        page_ = make_text_pane(help_page(settings_.live.has_value()));
    } else if (key == 'w') {
        std::vector<Phrase> paragraphs;
        for (const std::string& warning : navigator_.warnings())
            paragraphs.insert(paragraphs.end(), {{"! " + warning, Ink::yellow}, {}});
        if (paragraphs.empty()) paragraphs = {{"There is no warning."}, {}};
        paragraphs.push_back({join(surround().whereabouts, " › "), Ink::bold});
        paragraphs.insert(paragraphs.end(), navigator_.scene().heading.begin(), navigator_.scene().heading.end());
        page_ = make_text_pane(std::move(paragraphs));
    } else if (key == 'O' && settings_.live) {
        show_output();
    } else if (key == 'i') {
        const std::optional<Topic> topic = navigator_.pane().topic();
        if (!topic) fail("choose a row first");
        page_ = make_text_pane(
            {{}, {topic->full_name.empty() ? topic->name : topic->full_name, Ink::bold}, {topic->image}});
    } else if (key == 'c') {
        show_command();
    } else if (key == '/') {
        begin_search();
    } else if (key == 'r') {
        begin_range(std::nullopt);
    } else if (key == 'S') {
        begin_saving();
    } else {
        return false;
    }
    return true;
}

bool Browser::handle_live(char32_t key) {
    if (!settings_.live || (key != ' ' && key != 'z')) return false;
    if (key == 'z' && !ending_.empty()) fail("the recording has ended");
    if (key == 'z') settings_.live->feed.ask_for_zero();
    is_held_ = key != 'z' && !is_frozen();
    if (Place next = navigator_.place(); next.query.window && !is_held_) {
        next.query.window.reset();
        next.strip = {};
        navigator_.go(std::move(next));
    }
    return true;
}

bool Browser::change_view(char32_t key) {
    const std::vector<View> views = source_.views();
    Place next = navigator_.place();
    const auto position = static_cast<size_t>(next.view);
    const size_t wanted = key == Key::tab        ? (position + 1 < views.size() ? position + 1 : 0)
                          : key == Key::back_tab ? (position - 1 < views.size() ? position - 1 : views.size() - 1)
                          : key == 't' && next.view != View::threads ? static_cast<size_t>(View::threads)
                                                                     : size_t{key} - '1';
    if (wanted >= views.size() || wanted == position) return false;
    // A search is for functions, or else for what one view lists.
    if (next.view > View::flame || views[wanted] > View::flame) next.search.clear();
    next.view = views[wanted];
    navigator_.go(std::move(next));
    return true;
}

void Browser::take_step(const Key& key) {
    Place next = navigator_.place();
    const Pane::Effect effect = navigator_.pane().handle(key, surround().area_on(terminal_));
    if (effect == Pane::Effect::step) navigator_.remember(next);
    if (effect != Pane::Effect::ignored) return;

    if (key.code == Key::backspace || (key.code == Key::escape && next.search.empty())) {
        if (!navigator_.go_back()) message_ = {"This is the start; q quits"};
        return;
    }
    if (key.code == '0') return navigator_.go_to_start();
    if (key.code == Key::escape) {
        next.search.clear();
        next.cursor().is_held = true;
    } else if (key.code == 's' && next.view == View::code) {
        next.code = static_cast<Place::Code>((static_cast<int>(next.code) + 1) % 3);
        next.cursor() = {};
    } else if (key.code == 's' &&
               (navigator_.scene().is_comparison() ? next.view == View::flame
                                                   : next.view == View::functions || next.view == View::images)) {
        next.by_total = !next.by_total;
        if (next.view != View::flame) next.cursor() = {};
    } else if (!narrow(next, key.motion(), navigator_.pane().topic(), navigator_.scene())) {
        if (key.is_text())
            message_ = {fmt::format("{} does nothing here", key.code == ' ' ? "Space" : to_utf8(key.code))};
        return;
    }
    message_ = {remark_on_namesakes(key.code, navigator_.pane().topic(), navigator_.scene()), Ink::yellow};
    if (next.view == View::code) progress("reading the code and its debug information", -1);
    navigator_.go(std::move(next));
}

void Browser::begin_search() {
    navigator_.remember(navigator_.place());
    const auto change = [this](const std::string& text) {
        Place next = navigator_.place();
        next.search = trim(text);
        const bool narrows_rows =
            next.view == View::functions || next.view == View::threads || next.view == View::images;
        if (narrows_rows) next.cursor() = {};
        navigator_.amend(std::move(next));
    };
    const auto accept = [this](const std::string& /*text*/) {
        const View view = navigator_.place().view;
        if (view == View::tree || view == View::flame || view == View::code)
            navigator_.pane().handle({'n'}, surround().area_on(terminal_));
    };
    prompt_ = {"/", "", accept, change, [this] { navigator_.go_back(); }};
}

void Browser::begin_range(std::optional<size_t> anchor) {
    if (surround().chart == nullptr)
        fail("{}", navigator_.scene().is_comparison() ? "a comparison has no timeline; give --time"
                                                      : "the samples have no times");
    navigator_.remember(navigator_.place());
    range_.emplace(anchor);
}

bool Browser::is_zoomed() { return navigator_.place().view == View::flame && !navigator_.place().zoom.empty(); }

void Browser::show_output() {
    const std::optional<std::string> output = settings_.live->feed.output();
    if (!output) fail("there is no command");
    std::vector<Phrase> paragraphs{{"The end of the command's output. It gets no input from the terminal.", Ink::bold}};
    for (const std::string_view line : split(*output, '\n')) paragraphs.push_back({std::string(line)});
    page_ = make_text_pane(std::move(paragraphs));
    page_->handle({Key::end}, surround().area_on(terminal_));
}

void Browser::begin_saving() {
    const auto accept = [this](const std::string& path) {
        progress("saving " + path, -1);
        source_.save(path);
        if (settings_.live) saved_.emplace(path, spell_query(navigator_.place().query));
        message_ = {"Saved " + path, Ink::green};
        farewell_.push_back("saved " + path);
    };
    prompt_ = {.label = is_zoomed() ? "Save, with what the zoom leaves out, as: " : "Save what is shown as: ",
               .text = settings_.live ? "top.kprof" : "selection.kprof",
               .accept = accept,
               .holds_picture = true};
}

void Browser::show_command() {
    analysis::Query query = navigator_.query();
    Source::Spelling input = source_.spelling;
    if (saved_ && saved_->second == spell_query(navigator_.place().query)) {
        input.traces = {saved_->first};
        query = {.waits = query.waits};
    } else if (settings_.live && !settings_.live->trace.empty()) {
        input.traces = {settings_.live->trace};
        const Window range = query.window.value_or(Window());
        query.window = {stretch_.from + range.from,
                        stretch_.from + std::min(range.until, stretch_.until - stretch_.from)};
    }
    const std::string command = command_for(navigator_.place(), query, navigator_.scene(), input);
    std::vector<Phrase> paragraphs{{}, {command, Ink::bold}, {}, {"It is printed again when you quit, in one piece."}};
    if (is_zoomed()) paragraphs.push_back({"It has the whole tree, since a zoom selects nothing; f does."});
    if (input.traces.empty())
        paragraphs.push_back({settings_.live ? "These samples are in no file: Space freezes them, and S saves them."
                                             : "These samples are in no file: --save keeps them."});
    page_ = make_text_pane(std::move(paragraphs));
    if (std::find(farewell_.begin(), farewell_.end(), command) == farewell_.end()) farewell_.push_back(command);
}

}  // namespace kprof::tui
