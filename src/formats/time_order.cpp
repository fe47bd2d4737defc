#include "formats/time_order.hpp"

#include <map>
#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace kprof::formats {

void require_times(const analysis::Selection& selection, std::string_view format) {
    if (!selection.profile().has_times)
        fail("the samples have no times, which {} needs; --format speedscope does without them", format);
}

std::vector<const Sample*> in_time_order(const analysis::Selection& selection, std::string_view format) {
    require_times(selection, format);
    std::vector<const Sample*> samples = selection.samples;
    std::stable_sort(samples.begin(), samples.end(),
                     [](const Sample* a, const Sample* b) { return a->time < b->time; });
    return samples;
}

ThreadOrder::ThreadOrder(const analysis::Selection& selection) : samples_(selection.samples) {
    const std::vector<Thread>& threads = selection.profile().threads;
    const auto identity = [&threads](const Sample* sample) {
        const Thread& thread = threads[sample->thread];
        // Without ids, only names tell threads apart.
        return std::tuple(thread.pid, thread.tid, thread.tid < 0 ? sample->thread : 0);
    };
    std::stable_sort(samples_.begin(), samples_.end(), [&](const Sample* a, const Sample* b) {
        return std::pair(identity(a), a->time) < std::pair(identity(b), b->time);
    });
    for (auto first = samples_.begin(), end = first; first != samples_.end(); first = end) {
        std::map<ThreadId, double> names;
        Part& part = parts_.emplace_back();
        for (; end != samples_.end() && identity(*end) == identity(*first); ++end) {
            names[(*end)->thread] += (*end)->weight;
            part.weight += (*end)->weight;
        }
        const auto is_lighter = [](const auto& a, const auto& b) { return a.second < b.second; };
        part.thread = &threads[std::max_element(names.begin(), names.end(), is_lighter)->first];
        part.samples = {first, end};
    }
    std::stable_sort(parts_.begin(), parts_.end(), [](const Part& a, const Part& b) { return a.weight > b.weight; });
}

std::string title_for_viewers(const analysis::Selection& selection) {
    const std::string command = selection.profile().origins.front().fact("command");
    const Event& event = selection.event();
    return event.name + event.describe_scaling() + (command.empty() ? "" : ": " + command);
}

std::string json_string(const std::string& text) {
    return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace kprof::formats
