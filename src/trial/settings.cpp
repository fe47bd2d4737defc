#include "trial/settings.hpp"

#include "base/text.hpp"

namespace kprof::trial {

void Settings::settle_event() {
    std::vector<std::string> names = split_list(query.event);
    judging.event_is_named = !names.empty();
    judging.waits_are_cost = names.size() > 1 && std::erase(names, "off-cpu") != 0 && !names.empty();
    if (judging.waits_are_cost) query.event = join(names, ",");
    query.waits = analysis::Waits::own;
    query.samples = {.runs = true, .threads = is_for_page, .calls = true};
    files.detail = query.detail_to_read();
}

}  // namespace kprof::trial
