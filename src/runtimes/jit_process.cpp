#include "runtimes/jit_process.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.hpp"
#include "base/limits.hpp"
#include "base/procfs.hpp"
#include "base/text.hpp"

namespace kprof::runtimes {
namespace {

/// A process of another user decides where its /tmp leads, so no link is followed.
Descriptor open_folder(const std::string& path) {
    return Descriptor(open(path.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

/// From the 22nd field of /proc/PID/stat; 0 if unknown.
u64 unix_start_of(const std::string& folder) {
    const std::string stat = read_file(folder + "/stat").value_or("");
    const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
    const auto ticks = fields.size() > 19 ? parse_unsigned(fields[19]) : std::nullopt;
    return ticks ? unix_time() - read_clock(CLOCK_BOOTTIME) + *ticks * (second / static_cast<u64>(sysconf(_SC_CLK_TCK)))
                 : 0;
}

}  // namespace

JitProcess::JitProcess(i32 pid, const std::string& proc, u64 unix_start)
    : pid_(pid), own_pid_(pid), unix_start_(unix_start) {
    if (proc.empty()) return;
    const std::string folder = fmt::format("{}/{}", proc, pid);
    const ProcessStatus status(folder);
    if (const auto inner_pid = status.number("NSpid")) own_pid_ = static_cast<i32>(*inner_pid);
    if (const auto user = status.number("Uid")) owner_ = static_cast<uid_t>(*user);
    unix_start_ = std::max(unix_start_, unix_start_of(folder));
    temporary_folder_ = open_folder(folder + "/root/tmp");
    if (!temporary_folder_ && own_pid_ == pid) temporary_folder_ = open_folder("/tmp");
}

void JitProcess::look_in(const std::string& folder) { temporary_folder_ = open_folder(folder); }

void JitProcess::use_jitdump(Descriptor file) {
    if (!jitdump_.file) jitdump_.file = std::move(file);
}

void JitProcess::open_perf_map() {
    if (perf_map_.file || !temporary_folder_) return;
    Descriptor file = open_regular(fmt::format("{}/perf-{}.map", temporary_folder_.path(), own_pid_), Links::refuse);
    if (!file) return;
    // Anyone can write to /tmp, and an earlier process with this pid may have left its map. File times are coarse.
    constexpr u64 slack = 20 * millisecond;
    const struct stat status = file.status();
    const bool trusted = status.st_uid == 0 || status.st_uid == owner_.value_or(geteuid());
    if (trusted && nanoseconds(status.st_mtim) + slack >= unix_start_) perf_map_.file = std::move(file);
}

void JitProcess::read_descriptions() {
    open_perf_map();
    for (Source* source : {&perf_map_, &jitdump_}) {
        constexpr size_t piece = size_t{32} << 20;
        while (source->file && source->position < limits::inflated_bytes) {
            const std::string bytes = read_at(source->file, source->position, piece);
            const size_t used = source == &perf_map_ ? symbols_.add_perf_map(bytes) : symbols_.add_jitdump(bytes);
            if (used == 0) break;
            source->position += used;
            ++revision_;
        }
    }
}

FunctionId JitProcess::function_for(const JitSymbols::Code* code, Interner& interner) const {
    const ImageId image = interner.image(
        {.name = fmt::format("[JIT] tid {}", pid_), .kind = ImageKind::anonymous, .addressing = Addressing::runtime});
    // Without a start, every compilation of a function is the same function.
    return interner.function(image, code != nullptr ? code->name : "");
}

FrameId JitProcess::frame(RuntimeAddress address, u64 time, bool is_leaf, Interner& interner) {
    auto [entry, is_new] = current_.try_emplace(address.value);
    auto& [index, revision] = entry.value();
    // With times, the code at an address can change without anything more being read.
    if (is_new || revision != revision_ || jitdump_.file) {
        const JitSymbols::Code* code = symbols_.find(address.value, time, time);
        if (is_new || (code != sites_[index].code && jitdump_.file)) {
            index = sites_.size();
            sites_.push_back({address.value,
                              interner.new_frame({.function = function_for(code, interner), .address = address.value}),
                              code, time});
        }
        revision = revision_;
    }
    Site& site = sites_[index];
    site.last_time = time;
    site.samples += is_leaf ? 1 : 0;
    return site.frame;
}

void JitProcess::settle(Profile& profile, Interner& interner, SampleSink& sink) {
    if (sites_.empty()) return;
    read_descriptions();
    if (std::exchange(settled_revision_, revision_) == revision_) return;
    for (Site& site : sites_) {
        const JitSymbols::Code* code = symbols_.find(site.address, site.first_time, site.last_time);
        if (std::exchange(site.code, code) == code) continue;
        profile.frames[site.frame].function = function_for(code, interner);
        sink.renamed(site.frame);
    }
}

std::pair<u64, u64> JitProcess::unnamed_samples(const Profile& profile) const {
    std::pair<u64, u64> counts;
    for (const Site& site : sites_) {
        if (profile.function_of(site.frame).name.empty())
            (symbols_.mentions(site.address) ? counts.second : counts.first) += site.samples;
    }
    return counts;
}

}  // namespace kprof::runtimes
