#include "runtimes/generated_code.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.hpp"
#include "base/procfs.hpp"
#include "base/text.hpp"

namespace kprof::runtimes {
namespace {

/// A process of another user decides where its /tmp leads, so no link is followed.
std::shared_ptr<Descriptor> open_folder(const std::string& path) {
    Descriptor folder(open(path.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    return folder ? std::make_shared<Descriptor>(std::move(folder)) : nullptr;
}

std::string_view advice_for_undescribed(const JitProcess& process, bool is_in_parts) {
    const Runtime runtime = process.runtime != nullptr
                                ? *process.runtime
                                : Runtime{.to_name = "the program can name that code in /tmp/perf-PID.map"};
    if (is_in_parts && !runtime.to_name_in_time.empty()) return runtime.to_name_in_time;
    if (!process.has_descriptions()) return runtime.to_name;
    return runtime.to_name_the_rest.empty()
               ? "the program's perf map or jitdump doesn't list that code, and may not have been written out"
               : runtime.to_name_the_rest;
}

std::string_view advice_for_disputed(const JitProcess& process) {
    const Runtime runtime = process.runtime != nullptr ? *process.runtime : Runtime();
    if (process.has_jitdump()) return "";
    if (contains(runtime.file, "node")) return "a jitdump file (node --perf-prof) tells them apart";
    return runtime.to_name_the_rest.empty() ? "a jitdump file, which has times, would tell them apart"
                                            : runtime.to_name_the_rest;
}

}  // namespace

GeneratedCode::GeneratedCode(Profile& profile, Interner& interner, SampleSink& sink, Places places)
    : profile_(profile),
      interner_(interner),
      sink_(sink),
      places_(std::move(places)),
      perf_map_folder_(open_folder(places_.perf_map_folder)) {}

std::optional<PerfMap> GeneratedCode::perf_map_of(i32 pid, u64 started) const {
    if (perf_map_folder_) return PerfMap(perf_map_folder_, pid, geteuid(), 0, false);
    if (places_.proc.empty()) return std::nullopt;
    const std::string process = fmt::format("{}/{}", places_.proc, pid);
    const ProcessStatus status(process);
    const auto own_pid = static_cast<i32>(status.number("NSpid").value_or(pid));
    auto folder = open_folder(process + "/root/tmp");
    if (!folder && own_pid == pid) folder = open_folder("/tmp");
    if (!folder) return std::nullopt;
    const u64 unix_start = started != 0 ? unix_time() - (monotonic_time() - started) : 0;
    return PerfMap(folder, own_pid, static_cast<uid_t>(status.number("Uid").value_or(geteuid())),
                   std::max(unix_start, unix_start_of(process)), true);
}

std::shared_ptr<JitProcess> GeneratedCode::follow(i32 pid, u64 started, Inheritance inheritance) {
    return processes_.emplace_back(
        std::make_shared<JitProcess>(profile_, interner_, pid, perf_map_of(pid, started), std::move(inheritance)));
}

void GeneratedCode::note_runtime(JitProcess& process, const Runtime* runtime) const {
    if (std::exchange(process.runtime, runtime) == runtime || runtime == nullptr || runtime->frames_option.empty() ||
        places_.proc.empty())
        return;
    const std::string folder = fmt::format("{}/{}/", places_.proc, process.pid());
    const std::string settings =
        read_file(folder + "cmdline").value_or("") + read_file(folder + "environ").value_or("");
    process.drops_frames = !settings.empty() && !contains(settings, runtime->frames_option);
}

void GeneratedCode::settle(u64 time) {
    // Children come first, since they keep their parents.
    for (auto process = processes_.rbegin(); process != processes_.rend(); ++process) {
        JitProcess& each = **process;
        refresh(each);
        each.settle(time, sink_);
        if (process->use_count() > 1) continue;
        each.finish(sink_);
        take_stock(each, nameless_, profile_.warnings);
        process->reset();
    }
    std::erase(processes_, nullptr);
    next_round();
}

void GeneratedCode::end_part(u64 time) {
    for (const std::shared_ptr<JitProcess>& process : processes_) process->end_part(time, sink_);
}

void GeneratedCode::forget_frames() {
    for (const std::shared_ptr<JitProcess>& process : processes_) process->forget_frames();
    nameless_ = {};
}

void GeneratedCode::take_stock(const JitProcess& process, Nameless& nameless, Diagnostics& warnings) const {
    if (process.drops_frames && process.was_sampled() && process.has_descriptions())
        warnings.add(fmt::format("callers in generated code may be skipped: {} was not among the runtime's arguments",
                                 process.runtime->frames_option),
                     "add it");
    const JitProcess::Unnamed unnamed = process.unnamed();
    nameless.undescribed[advice_for_undescribed(process, profile_.is_of_parts())] += unnamed.undescribed;
    nameless.disputed[advice_for_disputed(process)] += unnamed.disputed;
}

void GeneratedCode::advise(u64 samples, Diagnostics& warnings) const {
    Nameless nameless = nameless_;
    for (const std::shared_ptr<JitProcess>& process : processes_) take_stock(*process, nameless, warnings);
    const auto warn = [&](const std::map<std::string_view, u64>& counts, double least_percent, std::string_view where) {
        double percent = 0;
        std::pair<u64, std::string_view> commonest;
        for (const auto& [advice, count] : counts) {
            percent += 100.0 * static_cast<double>(count) / static_cast<double>(std::max<u64>(samples, 1));
            commonest = std::max(commonest, {count, advice});
        }
        if (percent >= least_percent)
            warnings.add(fmt::format("{:.0f}% of samples are {}", percent, where), std::string(commonest.second));
    };
    warn(nameless.undescribed, 5, "in generated code without names");
    warn(nameless.disputed, 1, "at addresses that a runtime used for more than one function, and have no name");
}

}  // namespace kprof::runtimes
