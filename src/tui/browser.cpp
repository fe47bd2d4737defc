#include "tui/browser.hpp"

#include "base/text.hpp"
#include "tui/narrowing.hpp"

namespace kprof::tui {

Browser::Browser(Source& source, Settings settings)
    : source_(source),
      settings_(std::move(settings)),
      navigator_(source, settings_.start, settings_.waits),
      terminal_(settings_.output, settings_.colour) {}

std::vector<std::string> Browser::run() {
    for (bool is_stale = true; !is_over_;) {
        if (const std::optional<Key> key = terminal_.next_key()) {
            try {
                handle(*key);
            } catch (const Error& error) {
                message_ = {error.what(), Ink::red};
                if (display_width(printable(error.what())) > terminal_.columns())
                    page_ = make_text_pane({{""}, std::exchange(message_, {})});
            }
            is_stale = true;
            continue;
        }
        is_stale = take_news() || is_stale;
        if (std::exchange(is_stale, false)) draw();
        if (is_over_ && snapshots_ != 0) keep_screen();
        if (!is_over_ && !prepare_names()) terminal_.wait(settings_.live ? settings_.live->feed.descriptor() : -1);
    }
    return farewell_;
}

/// For where it has ended by itself, so that the user has not finished reading.
void Browser::keep_screen() {
    std::vector<std::string> texts = terminal_.contents();
    texts.pop_back();
    std::erase(texts, "");
    farewell_.insert(farewell_.begin(), texts.begin(), texts.end());
}

/// A search or a pattern has to demangle every name, which would be felt in a large program.
bool Browser::prepare_names() {
    constexpr FunctionId batch = 200;
    const analysis::FunctionNames& names = source_.loaded().names();
    const auto count = static_cast<FunctionId>(settings_.live ? 0 : names.profile().functions.size());
    for (const FunctionId end = std::min(names_prepared_ + batch, count); names_prepared_ < end; ++names_prepared_)
        static_cast<void>(names.brief(names_prepared_));
    return names_prepared_ < count;
}

/// A range is of the samples that were there when it was chosen.
bool Browser::is_frozen() {
    return is_held_ || range_ || navigator_.place().query.window || (prompt_ && prompt_->holds_picture);
}

bool Browser::take_news() {
    if (!settings_.live) return false;
    Live& live = *settings_.live;
    Feed::News news = live.feed.take(is_frozen());
    is_over_ = news.is_dismissed;
    if (news.snapshot) {
        saved_.reset();
        stretch_ = news.snapshot->window;
        navigator_.refresh([&] { live.source.replace(std::move(news.snapshot->profile)); });
        is_over_ |= ++snapshots_ == live.iterations;
    }
    is_over_ |= live.iterations != 0 && !news.ending.empty();
    if (ending_ != news.ending && !live.feed.output().value_or("").empty())
        message_ = {"O shows what the command wrote"};
    return std::exchange(ending_, news.ending) != news.ending || news.snapshot;
}

Phrase Browser::live_state() {
    if (!settings_.live) return {};
    const std::string span = fmt::format("last {:.1f} s", analysis::in_seconds(stretch_.until - stretch_.from));
    if (is_frozen()) return {"FROZEN; Space goes on", Ink::red};
    if (!ending_.empty()) return {ending_, Ink::red};
    return {snapshots_ == 0 ? "live, starting" : "live, " + span, Ink::green};
}

Surround Browser::surround() {
    const Place& place = navigator_.place();
    Surround around{.views = source_.views(),
                    .view = place.view,
                    .state = live_state(),
                    .whereabouts = describe_query(place.query, navigator_.scene().selection()),
                    .heading = navigator_.scene().heading,
                    .chart = source_.chart(place.strip, Strip::columns_on(terminal_.columns())),
                    .window = place.query.window,
                    .warnings = navigator_.warnings()};
    if (!settings_.title.empty())
        around.whereabouts.front().insert(0, clip(printable(settings_.title), terminal_.columns() / 2) + ": ");
    if (place.view == View::code) around.views.push_back(View::code);
    return around;
}

void Browser::draw() {
    terminal_.blank();
    if (!Surround::fits(terminal_)) {
        terminal_.put(0, 0, "Too small; q quits");
        return terminal_.show();
    }
    Surround around = surround();
    Pane& pane = page_ ? *page_ : navigator_.pane();
    pane.draw(terminal_, around.area_on(terminal_));
    if (const std::string own = navigator_.pane().whereabouts(); !own.empty()) around.whereabouts.push_back(own);
    if (const std::string& search = navigator_.place().search; !search.empty())
        around.whereabouts.push_back("search " + search);
    around.draw(terminal_);
    if (prompt_) {
        draw_footer(terminal_, {prompt_->label + prompt_->text + "█", Ink::bold}, false);
    } else if (!message_.text.empty()) {
        draw_footer(terminal_, message_, true);
    } else {
        draw_footer(terminal_, {range_ ? range_->hints() : pane.hints(), range_ ? Ink::bold : Ink::dim}, true);
    }
    terminal_.show();
}

void Browser::progress(const std::string& activity, double fraction) {
    draw_footer(
        terminal_,
        {fmt::format("{}{}; Ctrl-C quits", activity, fraction < 0 ? "" : fmt::format(": {:.0f}%", 100 * fraction)),
         Ink::bold},
        false);
    terminal_.show();
}

}  // namespace kprof::tui
