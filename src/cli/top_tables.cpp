#include "cli/top_tables.hpp"

#include <poll.h>

#include "base/text.hpp"
#include "render/view.hpp"

namespace kprof::cli {
namespace {

/// JSON has line ends only between its values.
std::string on_one_line(const OutputStream::Producer& produce) {
    std::string whole;
    OutputStream::run(produce, [&whole](Bytes piece) { whole += piece; });
    std::string line;
    for (const std::string_view part : split(whole, '\n')) line += trim(part);
    return line + '\n';
}

/// Figures in a warning change from table to table, and it should still be said only once.
std::string without_digits(std::string text) {
    std::erase_if(text, [](char c) { return (c >= '0' && c <= '9') || c == ',' || c == '.'; });
    return text;
}

}  // namespace

void TopTables::print(Console& console, tui::Feed& feed, inputs::LoadedProfile& loaded) const {
    std::set<std::string> said;
    for (u64 printed = 0; (iterations == 0 || printed < iterations) && !console.has_lost_reader();) {
        pollfd entry{feed.descriptor(), POLLIN, 0};
        poll(&entry, 1, -1);
        tui::Feed::News news = feed.take();
        if (news.snapshot) {
            const double from = analysis::in_seconds(news.snapshot->window.from);
            const double until = analysis::in_seconds(news.snapshot->window.until);
            loaded.replace(std::move(news.snapshot->profile));
            Diagnostics warnings = loaded.warnings();
            if (news.skipped != 0)
                warnings.add(count_of(static_cast<double>(news.skipped), "table") +
                             " left out, because printing fell behind");
            const auto selections = analysis::select_each(loaded.names(), query);
            const auto view_of = [&](const analysis::Selection& selection) {
                warnings.add(selection.warnings);
                return views::catalogue()[as_tree ? 1 : 0].make(selection, options);
            };
            if (options.for_people()) {
                console.print(
                    [&](OutputStream& out) {
                        out << console.style().wrap(fmt::format("From {:.1f} to {:.1f} s", from, until),
                                                    render::Ink::cyan);
                        for (const analysis::Selection& selection : selections) {
                            render::view_text(out, selection, view_of(selection), console.style());
                            out << "\n";
                        }
                    },
                    Console::Paging::never);
            } else {
                views::View view = view_of(selections.front());
                if (as_tree)
                    view.tables.insert(view.tables.begin(),
                                       views::flat_view(selections.front(), options).tables.front());
                console.print(
                    on_one_line([&](OutputStream& out) {
                        render::view_json(out, selections.front(), view, warnings, {{"from", from}, {"until", until}});
                    }),
                    Console::Paging::never);
            }
            for (const std::string& sentence : warnings.sentences()) {
                if (said.insert(without_digits(sentence)).second) console.warn(sentence);
            }
            ++printed;
        }
        if (news.is_dismissed || !news.ending.empty()) break;
    }
}

}  // namespace kprof::cli
