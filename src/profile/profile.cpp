#include "profile/profile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace kprof {

std::string_view name_of(EventKind kind) {
    constexpr std::array<std::string_view, 4> names{"sampled", "waiting", "counted", "timed"};
    return kind == EventKind::unknown ? "unknown" : names[static_cast<size_t>(kind)];
}

std::optional<Sample> Window::clip(const Sample& sample, const Event& event) const {
    if (!event.has_duration()) return sample.time >= from && sample.time < until ? std::optional(sample) : std::nullopt;
    const auto nanoseconds = [](u64 time) { return static_cast<double>(time) * 1000; };
    Sample part = sample;
    part.time = std::max(sample.time, from);
    part.weight = std::min(nanoseconds(sample.time) + sample.weight, nanoseconds(until)) - nanoseconds(part.time);
    return part.weight > 0 ? std::optional(part) : std::nullopt;
}

std::string Origin::fact(const std::string& key) const {
    const auto found = facts.find(key);
    return found == facts.end() ? "" : found->second;
}

void Profile::unfold(StackId stack, std::vector<FrameId>& unfolded) const {
    unfolded.clear();
    for (; stack != empty_stack; stack = stacks[stack].caller) unfolded.push_back(stacks[stack].frame);
    std::reverse(unfolded.begin(), unfolded.end());
}

std::vector<bool> Profile::cut_stacks() const {
    std::vector<bool> cut(stacks.size());
    for (size_t id = 1; id < stacks.size(); ++id) cut[id] = stacks[id].frame == cut_frame || cut[stacks[id].caller];
    return cut;
}

bool Profile::has_event(EventKind kind) const {
    return std::any_of(events.begin(), events.end(), [kind](const Event& event) { return event.kind == kind; });
}

Diagnostics Profile::caveats() const {
    Diagnostics all = warnings;
    const auto add = [&all](u64 count, std::string_view noun, std::string_view rest, const char* remedy) {
        if (count != 0) all.add(fmt::format("{} {}", count_of(static_cast<double>(count), noun), rest), remedy);
    };
    add(losses.in_kernel, "sample", "lost because the kernel's buffer was full", "raise -m or lower -F");
    add(losses.dropped, "sample", "lost because the recorder fell behind", "lower -F");
    add(losses.shortened, "stack", "shortened because the recorder fell behind", "lower -F");
    add(losses.throttles, "pause", "in sampling, because the kernel throttled it", "lower -F");
    add(losses.process_records, "record", "of processes and mappings lost, so names may be missing or out of date",
        "raise -m");
    add(losses.calls, "call record", "lost, so the call counts are lower bounds", "raise -m or narrow --count-calls");
    std::vector<std::string> nameless;
    for (const Image& image : images) {
        if (image.naming != Naming::none) continue;
        if (image.addressing == Addressing::anchor) {
            all.add("the kernel's addresses were hidden, so its time is under vmlinux without names",
                    "use `report -k VMLINUX`, or record after `sudo sysctl kernel.kptr_restrict=0`");
        } else if (image.has_file()) {
            nameless.push_back(image.name);
        }
    }
    std::sort(nameless.begin(), nameless.end());
    nameless.erase(std::unique(nameless.begin(), nameless.end()), nameless.end());
    if (!nameless.empty()) {
        const std::string rest = nameless.size() > 5 ? fmt::format(" and {} more", nameless.size() - 5) : "";
        nameless.resize(std::min<size_t>(nameless.size(), 5));
        all.add(fmt::format("no function names for {}{}: the build that ran was not found", join(nameless, ", "), rest),
                "supply it with -p, --symfs or -k");
    }
    return all;
}

}  // namespace kprof
