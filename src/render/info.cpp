#include "render/info.hpp"

#include <fmt/format.h>

#include <ctime>

#include "base/clock.hpp"
#include "profile/missed_time.hpp"
#include "profile/waits.hpp"
#include "render/columns.hpp"
#include "render/json.hpp"

namespace kprof::render {
namespace {

using Align = Columns::Align;

std::string format_time(u64 unix_nanoseconds) {
    const auto seconds = static_cast<time_t>(unix_nanoseconds / second);
    tm parts{};
    std::array<char, 32> text{};
    return gmtime_r(&seconds, &parts) != nullptr && strftime(text.data(), text.size(), "%FT%TZ", &parts) != 0
               ? text.data()
               : "";
}

/// A wait for a CPU belongs to the code beneath its mark.
ImageId image_of(const Profile& profile, StackId stack) {
    const Function& function = profile.function_of(profile.leaf(stack));
    const StackId caller = profile.stacks[stack].caller;
    const bool is_marked = function.image == unknown_image && function.name == runnable_mark && caller != empty_stack;
    return is_marked ? profile.function_of(profile.leaf(caller)).image : function.image;
}

struct Totals {
    std::vector<double> by_image;
    double samples = 0;
    double cut = 0;

    explicit Totals(const Profile& profile) : by_image(profile.images.size()) {
        const auto is_cut = profile.cut_stacks();
        // Elapsed time is shared out among the samples of the other events, which would count twice.
        const bool has_others = std::any_of(profile.events.begin(), profile.events.end(), [](const Event& event) {
            return event.is_cost() && event.kind != EventKind::elapsed && event.samples > 0;
        });
        for (const Sample& sample : profile.samples) {
            const Event& event = profile.events[sample.event];
            if (!event.is_cost() || (event.kind == EventKind::elapsed && has_others)) continue;
            by_image[image_of(profile, sample.stack)] += sample.count;
            samples += sample.count;
            cut += is_cut[sample.stack] ? sample.count : 0;
        }
    }

    /// Busiest first.
    [[nodiscard]] std::vector<ImageId> images() const {
        std::vector<ImageId> ids;
        for (ImageId id = 0; id < by_image.size(); ++id) {
            if (id != unknown_image || by_image[id] > 0) ids.push_back(id);
        }
        std::stable_sort(ids.begin(), ids.end(), [this](ImageId a, ImageId b) { return by_image[a] > by_image[b]; });
        return ids;
    }
};

Columns table(const Style& style, std::initializer_list<std::pair<const char*, Align>> titles) {
    // Build-ids and paths are for copying, so they are never cut.
    Columns columns({style.colour, 0});
    for (const auto& [title, align] : titles) columns.add_column(title, align);
    return columns;
}

std::string facts_text(const Profile& profile, const Totals& totals, const Style& style) {
    Columns facts = table(style, {{"", Align::left}, {"", Align::left}});
    for (const Origin& origin : profile.origins) {
        facts.add_row({{"File", Ink::bold}, fmt::format("{} ({})", origin.source, origin.format)});
        // The parts of one recording have the same, which stand once, after the last of them.
        if (&origin != &profile.origins.back() && (&origin + 1)->facts == origin.facts) continue;
        for (auto [key, value] : origin.facts) {
            std::string title = key;
            std::replace(title.begin(), title.end(), '_', ' ');
            facts.add_row({"  " + title, value});
        }
    }
    facts.add_row({{"State", Ink::bold},
                   profile.complete ? Columns::Cell("whole") : Columns::Cell("cut short or damaged", Ink::red)});
    facts.add_row({{"Lost", Ink::bold}, count_of(static_cast<double>(profile.losses.samples()), "sample")});
    facts.add_row({{"Cut stacks", Ink::bold}, format_count(totals.cut)});
    if (profile.has_python() || profile.losses.python_frames != 0)
        facts.add_row({{"Without Python frames", Ink::bold},
                       count_of(static_cast<double>(profile.losses.python_frames), "sample")});
    return facts.finish();
}

std::string account_text(const std::optional<Account>& account, const Style& style) {
    if (!account) return "";
    Columns lines = table(style, {{"CPU time", Align::right}, {"Share", Align::right}, {"Account", Align::left}});
    const auto add = [&](u64 time, const std::string& text) {
        const double share =
            100 * static_cast<double>(time) / static_cast<double>(std::max<u64>(account->accounted, 1));
        lines.add_row({time != 0 ? format_duration(static_cast<double>(time)) : "",
                       time != 0 ? format_percent(share) : "", text});
    };
    add(account->accounted, "accounted by the kernel");
    add(account->sampled, account->sampled > account->accounted + account->noise
                              ? "sampled, with time that a hypervisor or interrupts took between samples"
                              : "sampled");
    for (const Gap gap : account->largest_first()) add((*account)[gap], "not sampled: time " + account->describe(gap));
    return '\n' + lines.finish();
}

Json account_json(const std::optional<Account>& account) {
    if (!account) return {};
    Json object{{"accounted", account->accounted}, {"sampled", account->sampled}, {"noise", account->noise}};
    object["missed"] = Json::array();
    for (const Gap gap : account->largest_first()) {
        Json processes = Json::array();
        for (const Account::Party& party : account->parties) {
            if (party.gap == gap) processes.push_back({{"pid", party.pid}, {"comm", party.name}});
        }
        object["missed"].push_back({{"cause", text_of(gap).key}, {"time", (*account)[gap]}, {"processes", processes}});
    }
    return object;
}

}  // namespace

std::string describe_attempt(const binary::Attempt& attempt) {
    if (attempt.outcome == binary::Attempt::Outcome::used)
        return fmt::format("{}: using {}", attempt.image, attempt.path);
    return fmt::format("{}: passed over {}, because {}", attempt.image, attempt.path, attempt.reason);
}

std::string info_text(const Profile& profile, const std::vector<binary::Attempt>& attempts, const Style& style) {
    const Totals totals(profile);
    Columns events = table(style, {{"Event", Align::left},
                                   {"Kind", Align::left},
                                   {"Samples", Align::right},
                                   {"Weight", Align::right},
                                   {"Rate", Align::left},
                                   {"Covers", Align::left}});
    for (const Event& event : profile.events) {
        const std::string rate = event.frequency != 0 ? fmt::format("{} Hz", event.frequency)
                                 : event.period != 0  ? fmt::format("every {}", event.period)
                                                      : "";
        events.add_row({event.name,
                        std::string(name_of(event.kind)),
                        format_count(event.samples),
                        (event.is_scaled() ? "~" : "") + format_weight(event.weight, event.unit),
                        rate,
                        {!event.kernel ? "user space only"
                         : event.user  ? "user space and kernel"
                                       : "kernel only"}});
    }
    Columns runs = table(style, {{"Run", Align::right},
                                 {"Started", Align::left},
                                 {"Elapsed", Align::right},
                                 {"CPU time", Align::right},
                                 {"Peak memory", Align::right},
                                 {"Status", Align::left}});
    for (const Run& run : profile.runs) {
        runs.add_row(
            {std::to_string(&run - profile.runs.data() + 1), format_time(run.unix_start),
             run.duration != 0 ? format_duration(static_cast<double>(run.duration)) : "",
             run.cpu_time() ? format_duration(static_cast<double>(*run.cpu_time())) : "",
             run.peak_memory ? (run.peak_is_bound ? "≤" : "") + format_size(static_cast<double>(*run.peak_memory)) : "",
             run.failed                             ? fmt::format("failed with {}", run.status)
             : run.cut_off                          ? "cut off"
             : run.duration == 0                    ? "unfinished"
             : run.manner == Run::Manner::together  ? "ok, sharing a CPU"
             : run.manner == Run::Manner::for_waits ? "ok, for its waits"
                                                    : "ok"});
    }
    Columns images = table(
        style, {{"Samples", Align::right}, {"Image", Align::left}, {"Build-id", Align::left}, {"Path", Align::left}});
    for (const ImageId id : totals.images()) {
        const Image& image = profile.images[id];
        images.add_row({format_count(totals.by_image[id]), image.name,
                        image.content_hash.empty() ? image.build_id : "sha1:" + image.content_hash,
                        image.path.empty() ? image.release : image.path});
    }
    Columns files = table(style, {{"Files on this machine", Align::left}});
    for (const binary::Attempt& attempt : attempts) files.add_row({describe_attempt(attempt)});
    const bool timed_runs = !profile.runs.empty() && profile.runs.front().unix_start != 0;
    return facts_text(profile, totals, style) + '\n' + events.finish() + (timed_runs ? '\n' + runs.finish() : "") +
           account_text(whole_account(profile), style) + '\n' + images.finish() +
           (attempts.empty() ? "" : '\n' + files.finish());
}

std::string info_json(const Profile& profile, const std::vector<binary::Attempt>& attempts,
                      const Diagnostics& warnings) {
    const Totals totals(profile);
    Json info{{"schema", schema_version},
              {"complete", profile.complete},
              {"samples", json_number(totals.samples)},
              {"lost", profile.losses.samples()},
              {"cut_stacks", json_number(totals.cut)},
              {"without_python_frames", profile.losses.python_frames},
              {"throttled", profile.losses.throttles}};
    add_warnings(info, warnings);
    info["account"] = account_json(whole_account(profile));
    for (const char* list : {"origins", "events", "runs", "images", "files"}) info[list] = Json::array();
    for (const Origin& origin : profile.origins)
        info["origins"].push_back({{"file", origin.source}, {"format", origin.format}, {"facts", origin.facts}});
    for (const Event& event : profile.events) {
        if (!event.is_cost()) continue;
        info["events"].push_back({{"name", event.name},
                                  {"kind", name_of(event.kind)},
                                  {"unit", event.unit},
                                  {"samples", json_number(event.samples)},
                                  {"weight", json_number(event.weight)},
                                  {"frequency", event.frequency},
                                  {"period", event.period},
                                  {"user", event.user},
                                  {"kernel", event.kernel},
                                  {"scaled", event.is_scaled()},
                                  {"running_percent", json_number(event.running_percent())}});
    }
    for (const Run& run : profile.runs) {
        info["runs"].push_back({{"started", run.unix_start != 0 ? Json(format_time(run.unix_start)) : Json()},
                                {"elapsed", run.duration},
                                {"cpu_time", run.cpu_time() ? Json(*run.cpu_time()) : Json()},
                                {"peak_memory", run.peak_memory ? Json(*run.peak_memory) : Json()},
                                {"peak_memory_is_bound", run.peak_is_bound},
                                {"manner", name_of(run.manner)},
                                {"status", run.status},
                                {"failed", run.failed},
                                {"cut_off", run.cut_off},
                                {"epoch", run.epoch != 0 ? Json(run.epoch) : Json()},
                                {"account", account_json(run.account)}});
    }
    for (const ImageId id : totals.images()) {
        const Image& image = profile.images[id];
        info["images"].push_back({{"name", image.name},
                                  {"path", image.path},
                                  {"space", space_name(image.space)},
                                  {"build_id", image.build_id},
                                  {"content_hash", image.content_hash},
                                  {"samples", json_number(totals.by_image[id])}});
    }
    for (const binary::Attempt& attempt : attempts) {
        info["files"].push_back({{"image", attempt.image},
                                 {"path", attempt.path},
                                 {"used", attempt.outcome == binary::Attempt::Outcome::used},
                                 {"reason", attempt.reason}});
    }
    return dump(info);
}

}  // namespace kprof::render
