#include "profile/profile.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace kprof {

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

void Profile::warn(const std::string& warning) {
    constexpr size_t most = 200;
    if (warnings.size() > most || std::find(warnings.begin(), warnings.end(), warning) != warnings.end()) return;
    warnings.push_back(warnings.size() < most ? warning : "there are more warnings than these");
}

std::vector<std::string> Profile::caveats() const {
    std::vector<std::string> all = warnings;
    const auto add = [&all](u64 count, std::string_view noun, std::string_view rest) {
        if (count != 0) all.push_back(fmt::format("{} {}", count_of(static_cast<double>(count), noun), rest));
    };
    add(losses.in_kernel, "sample", "lost because the kernel's buffer was full; raise -m or lower -F");
    add(losses.dropped, "sample", "lost because the recorder fell behind; lower -F");
    add(losses.shortened, "stack", "shortened because the recorder fell behind; lower -F");
    add(losses.throttles, "pause", "in sampling, because the kernel throttled it; lower -F");
    add(losses.process_records, "record",
        "of processes and mappings lost, so names may be missing or out of date; raise -m");
    add(losses.calls, "call record", "lost, so the call counts are lower bounds; raise -m or narrow --count-calls");
    std::vector<std::string> nameless;
    for (const Image& image : images) {
        if (image.naming != Naming::none) continue;
        if (image.addressing == Addressing::anchor) {
            all.emplace_back(
                "the kernel's addresses were hidden, so its time is under vmlinux without names; use `report -k "
                "VMLINUX`, or record after `sudo sysctl kernel.kptr_restrict=0`");
        } else if (image.kind == ImageKind::file || image.kind == ImageKind::kernel ||
                   image.kind == ImageKind::module) {
            nameless.push_back(image.name);
        }
    }
    std::sort(nameless.begin(), nameless.end());
    nameless.erase(std::unique(nameless.begin(), nameless.end()), nameless.end());
    if (!nameless.empty()) {
        const std::string rest = nameless.size() > 5 ? fmt::format(" and {} more", nameless.size() - 5) : "";
        nameless.resize(std::min<size_t>(nameless.size(), 5));
        all.push_back(fmt::format(
            "no function names for {}{}: the build that ran was not found; supply it with -p, --symfs or -k",
            join(nameless, ", "), rest));
    }
    return all;
}

}  // namespace kprof
