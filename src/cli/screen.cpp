#include "cli/screen.hpp"

#include <malloc.h>

namespace kprof::cli {

void add_view_choice(Verb& verb, tui::Place& start) {
    using tui::View;
    verb.add_choice<View>("view", "The view to start in (default: functions)",
                          {{"functions", View::functions},
                           {"tree", View::tree},
                           {"flame", View::flame},
                           {"threads", View::threads},
                           {"images", View::images}},
                          start.view);
    verb.add_flag(0, "children", "Sort by total cost, with what each function calls", start.by_total);
    verb.add_flag(0, "no-children", "Sort by self cost (default)", start.by_total, false);
}

void prepare_to_browse(const std::string& instead) {
    if (const std::string obstacle = tui::Terminal::prepare(stdout); !obstacle.empty())
        fail("cannot browse: {}; {}", obstacle, instead);
    // Each step frees large tables and makes others, whose fresh pages would take a third of its time.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
}

void run_browser(Console& console, tui::Source& source, tui::Browser::Settings settings) {
    settings.output = stdout;
    settings.colour = console.style().colour;
    std::vector<std::string> farewell;
    {
        const auto give_back = [](Console* lent) { lent->lend_to(nullptr); };
        const std::unique_ptr<Console, decltype(give_back)> lent(&console, give_back);
        tui::Browser browser(source, std::move(settings));
        console.lend_to(&browser);
        farewell = browser.run();
    }
    for (const std::string& line : farewell) console.print(printable(line) + '\n', Console::Paging::never);
}

}  // namespace kprof::cli
