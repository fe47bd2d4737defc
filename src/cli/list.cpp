#include "cli/verb.hpp"
#include "events/catalogue.hpp"
#include "render/columns.hpp"

namespace kprof::cli {
namespace {

class List : public Verb {
public:
    explicit List(Console& console)
        : Verb(console, {"list",
                         "List the events that this machine can sample",
                         {"[--all] [GLOB]"},
                         {"kprof list", "kprof list 'sched:*'", "kprof list --all cache"}}) {
        add_flag(0, "all", "Also those that can't be sampled here", all_);
    }

private:
    int run(const std::vector<std::string>& arguments) override {
        if (arguments.size() > 1) fail("list takes one GLOB; put it in quotes");
        const auto listed = events::list_events(arguments.empty() ? "*" : arguments.front(), all_);
        if (listed.empty()) {
            console_.say(fmt::format("no event that can be sampled here matches '{}'; --all shows the others",
                                     join(arguments, "")));
            return exit_code::done;
        }
        const render::Style style = console_.style();
        render::Columns columns(style);
        for (const char* title : {"Event", "Kind", "Description"})
            columns.add_column(title, render::Columns::Align::left);
        for (const events::ListedEvent& event : listed) {
            columns.add_row({event.name, {event.kind, render::Ink::dim}, event.description});
            for (const events::UnitMask& mask : event.masks)
                columns.add_row(
                    {"  :" + mask.name, {fmt::format("mask {:#x}", mask.code), render::Ink::dim}, mask.description});
        }
        console_.print(columns.finish());
        return exit_code::done;
    }

    bool all_ = false;
};

}  // namespace

std::unique_ptr<Verb> make_list(Console& console) { return std::make_unique<List>(console); }

}  // namespace kprof::cli
