#include "runtimes/generated_code.hpp"

#include "base/clock.hpp"
#include "base/text.hpp"

namespace kprof::runtimes {

bool GeneratedCode::is_jitdump(std::string_view path) {
    return base_name(path).starts_with("jit-") && path.ends_with(".dump");
}

std::shared_ptr<JitProcess> GeneratedCode::follow(i32 pid, u64 started) {
    const u64 unix_start = !places_.proc.empty() && started != 0 ? unix_time() - (monotonic_time() - started) : 0;
    const auto& process = processes_.emplace_back(std::make_shared<JitProcess>(pid, places_.proc, unix_start));
    if (!places_.perf_map_folder.empty()) process->look_in(places_.perf_map_folder);
    return process;
}

void GeneratedCode::refresh(JitProcess& process) {
    if (std::find(refreshed_.begin(), refreshed_.end(), &process) != refreshed_.end()) return;
    process.read_descriptions();
    refreshed_.push_back(&process);
}

void GeneratedCode::settle() {
    std::erase_if(processes_, [this](const std::shared_ptr<JitProcess>& process) {
        process->settle(profile_, interner_, sink_);
        if (process.use_count() > 1) return false;
        const auto [undescribed, ambiguous] = process->unnamed_samples(profile_);
        undescribed_samples_ += undescribed;
        ambiguous_samples_ += ambiguous;
        return true;
    });
}

void GeneratedCode::advise(u64 samples) {
    const auto percent = [samples](u64 part) {
        return 100.0 * static_cast<double>(part) / static_cast<double>(std::max<u64>(samples, 1));
    };
    if (percent(undescribed_samples_) >= 5) {
        profile_.warnings.add(
            fmt::format("{:.0f}% of samples are in generated code without names", percent(undescribed_samples_)),
            "run node with --perf-basic-prof, java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
            "-XX:+DumpPerfMapAtExit, or .NET with DOTNET_PerfMapEnabled=1");
    }
    if (percent(ambiguous_samples_) >= 1) {
        profile_.warnings.add(
            fmt::format(
                "{:.0f}% of samples are at addresses that a runtime used for more than one function, and have no name",
                percent(ambiguous_samples_)),
            "a jitdump file (node --perf-prof) tells them apart");
    }
}

}  // namespace kprof::runtimes
