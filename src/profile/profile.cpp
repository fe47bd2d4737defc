#include "profile/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "profile/missed_time.hpp"

namespace kprof {

std::string_view name_of(Run::Manner manner) {
    return manner == Run::Manner::alone ? "alone" : manner == Run::Manner::together ? "together" : "for_waits";
}

std::string_view name_of(EventKind kind) {
    constexpr std::array<std::string_view, 7> names{"sampled", "waiting",  "counted",  "timed",
                                                    "elapsed", "unpaired", "recursion"};
    return kind == EventKind::unknown ? "unknown" : names[static_cast<size_t>(kind)];
}

std::string Event::describe_scaling() const {
    return is_scaled() ? fmt::format(", scaled from {:.1f}% of the time", running_percent()) : "";
}

void Event::add(const Sample& sample) {
    samples += sample.count;
    weight += sample.weight;
    if (frequency != 0 && sample.count > 0) squared_weight += sample.weight * sample.weight / sample.count;
    has_negative_weights = has_negative_weights || sample.weight < 0;
}

u64 Sample::end(const Event& of) const {
    // Ten thousand years, so that no sum of times wraps around.
    constexpr u64 latest = u64{1} << 58;
    const double length = of.has_waits() ? std::clamp(std::ceil(weight / 1000), 1.0, static_cast<double>(latest)) : 1;
    return std::min(time, latest) + static_cast<u64>(length);
}

std::optional<Sample> Window::clip(const Sample& sample, const Event& event) const {
    if (!event.has_waits()) return sample.time >= from && sample.time < until ? std::optional(sample) : std::nullopt;
    const auto nanoseconds = [](u64 time) { return static_cast<double>(time) * 1000; };
    if (sample.weight > 0 && sample.time >= from && sample.end(event) <= until) return sample;
    Sample part = sample;
    part.time = std::max(sample.time, from);
    part.weight = std::min(nanoseconds(sample.time) + sample.weight, nanoseconds(until)) - nanoseconds(part.time);
    return part.weight > 0 ? std::optional(part) : std::nullopt;
}

std::string Origin::fact(const std::string& key) const {
    const auto found = facts.find(key);
    return found == facts.end() ? "" : found->second;
}

Profile Profile::without_stacks_and_samples() const {
    return {images, functions, source_files, frames,    {StackNode{}}, threads,      events,
            runs,   processes, {},           summed,    window,        pauses,       origins,
            losses, warnings,  complete,     has_times, field_sets,    running_code, spreads};
}

void Profile::unfold(StackId stack, std::vector<FrameId>& unfolded) const {
    unfolded.clear();
    for (; stack != empty_stack; stack = stacks[stack].caller) unfolded.push_back(stacks[stack].frame);
    std::reverse(unfolded.begin(), unfolded.end());
}

std::vector<std::optional<CutReason>> Profile::cut_stacks() const {
    std::vector<std::optional<CutReason>> cut(stacks.size());
    for (size_t id = 1; id < stacks.size(); ++id)
        cut[id] = is_cut(stacks[id].frame) ? frames[stacks[id].frame].cut : cut[stacks[id].caller];
    return cut;
}

bool Profile::has_python() const {
    return std::any_of(images.begin(), images.end(),
                       [](const Image& image) { return image.kind == ImageKind::python; });
}

bool Profile::is_from_diff() const {
    return std::any_of(runs.begin(), runs.end(), [](const Run& run) { return run.series != 0; });
}

bool Profile::is_of_parts() const {
    return !origins.empty() &&
           std::none_of(origins.begin(), origins.end(), [](const Origin& each) { return each.fact("rotate").empty(); });
}

bool Profile::has_event(EventKind kind) const {
    return std::any_of(events.begin(), events.end(), [kind](const Event& event) { return event.kind == kind; });
}

bool Profile::has_unpaired_calls() const {
    return std::any_of(events.begin(), events.end(),
                       [](const Event& event) { return event.kind == EventKind::unpaired && event.samples > 0; });
}

Diagnostics Profile::caveats(const std::function<std::string(ImageId)>& to_supply) const {
    Diagnostics all = warnings;
    all.add(shared_counters(*this));
    all.add(missed_time(*this));
    const auto add = [&all](u64 count, std::string_view noun, std::string_view rest, const char* remedy) {
        if (count != 0) all.add(fmt::format("{} {}", count_of(static_cast<double>(count), noun), rest), remedy);
    };
    add(losses.in_kernel, "sample", "lost because the kernel's buffer was full",
        is_from_diff() ? "raise `ulimit -l` or lower -F" : "raise -m or lower -F");
    add(losses.in_hardware, "sample", "dropped by the processor", "sample fewer precise events at once");
    add(losses.dropped, "sample", "lost because the recorder fell behind", "lower -F");
    add(losses.shortened, "stack", "shortened because the recorder fell behind", "lower -F");
    const Account account = whole_account(*this).value_or(Account());
    const double throttled =
        100 * static_cast<double>(account[Gap::throttled]) / static_cast<double>(std::max<u64>(account.accounted, 1));
    const bool has_periods =
        std::all_of(events.begin(), events.end(), [](const Event& event) { return event.frequency == 0; });
    add(losses.throttles, "pause",
        "in sampling, because the kernel throttled it" +
            (throttled >= 1 ? fmt::format(", took {:.0f}% of the CPU time", throttled) : ""),
        has_periods ? "raise -c" : "lower -F");
    add(losses.process_records, "record", "of processes and mappings lost, so names may be missing or out of date",
        "raise -m");
    add(losses.calls, "call record", "lost, so the call counts are lower bounds",
        times_calls() ? "raise -m or narrow --time-calls" : "raise -m or narrow --count-calls");
    // A perf map may have named code in a file that could not be read.
    std::vector<bool> has_names(images.size());
    for (const Function& function : functions)
        has_names[function.image] = has_names[function.image] || !function.name.empty();
    std::set<std::string> nameless;
    std::vector<std::string> remedies;
    for (ImageId id = 0; id < images.size(); ++id) {
        const Image& image = images[id];
        if (image.naming != Naming::none || has_names[id]) continue;
        if (image.addressing == Addressing::anchor) {
            all.add("the kernel's addresses were hidden, so its time is under vmlinux without names",
                    "use `report -k VMLINUX`, or record after `sudo sysctl kernel.kptr_restrict=0`");
        } else if (image.kind == ImageKind::guest) {
            all.add("the kernel of a virtual machine has no names, and the host's are never used for it",
                    "give --guest-kallsyms a copy of the guest's /proc/kallsyms, or --guest-vmlinux its vmlinux");
        } else if (image.has_file()) {
            nameless.insert(image.name);
            const std::string remedy = to_supply                         ? to_supply(id)
                                       : image.kind == ImageKind::kernel ? "give its vmlinux to `report -k`"
                                                                         : "give its folder to `report -p`";
            if (remedies.size() < 3 && std::count(remedies.begin(), remedies.end(), remedy) == 0)
                remedies.push_back(remedy);
        }
    }
    if (!nameless.empty()) {
        const std::string rest = nameless.size() > 5 ? fmt::format(" and {} more", nameless.size() - 5) : "";
        const std::vector<std::string> first(nameless.begin(),
                                             std::next(nameless.begin(), std::min<long>(std::ssize(nameless), 5)));
        all.add(fmt::format("no function names for {}{}: the build that ran was not found", join(first, ", "), rest),
                join(remedies, "; "));
    }
    return all;
}

}  // namespace kprof
