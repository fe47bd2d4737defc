#include "python/walker.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <mutex>

#include "base/clock.hpp"
#include "events/attributes.hpp"
#include "events/permissions.hpp"
#include "python/dispatcher.hpp"
#include "python/messages.hpp"

namespace kprof::python {
namespace {

using Object = std::unique_ptr<bpf_object, decltype(&bpf_object__close)>;

constexpr u32 only_entry = 0;

Diagnostic refusal(int error) {
    if (error != EPERM && error != EACCES) return {"the kernel can't run the BPF walker: " + describe_errno(error)};
    const events::Permissions permissions = events::Permissions::read();
    return {"kprof may not use BPF", !permissions.in_container ? "run it with sudo, or with CAP_BPF and CAP_PERFMON"
                                     : permissions.in_user_namespace
                                         ? "record from the host, since no rootless container may"
                                         : permissions.advise_capabilities({"BPF", "PERFMON"})};
}

/// Null, with errno set, on failure.
Object load_object() {
    // Its messages are for the program's author.
    libbpf_set_print(nullptr);
    Object object(bpf_object__open_mem(walker_object.data(), walker_object.size(), nullptr), bpf_object__close);
    if (!object) return object;
    bpf_map__set_max_entries(bpf_object__find_map_by_name(object.get(), "scratches"),
                             static_cast<u32>(libbpf_num_possible_cpus()));
    if (const int error = bpf_object__load(object.get())) {
        object.reset();
        errno = -error;
    }
    return object;
}

}  // namespace

struct Walker::State {
    Dispatcher dispatcher = Dispatcher::create();
    std::optional<Diagnostic> obstacle = dispatcher.program ? std::nullopt : std::optional(refusal(errno));
    std::once_flag loading;

    std::mutex mutex;
    Object object{nullptr, bpf_object__close};
    std::optional<u64> loaded_at;
    events::EventSet::Taps taps;
    /// By CPU.
    std::map<u32, Descriptor> outputs;
    u64 overflows_taken = 0;

    [[nodiscard]] int map(const char* name) const { return bpf_object__find_map_fd_by_name(object.get(), name); }

    void attach(const std::vector<int>& events) {
        for (const int event : events) {
            if (ioctl(event, PERF_EVENT_IOC_SET_BPF, dispatcher.program.get()) != 0 && errno != EEXIST)
                obstacle = refusal(errno);
        }
    }

    /// The walker can write only to an event of the whole CPU, which in turn can share the ring of the samples.
    void open_outputs() {
        for (const auto& [cpu, ring] : taps.rings) {
            Descriptor output = events::open_event(Message::attributes(), -1, static_cast<int>(cpu));
            const int number = output.get();
            if (!output && errno == ENODEV) continue;
            if (!output || ioctl(number, PERF_EVENT_IOC_SET_OUTPUT, ring) != 0 ||
                bpf_map_update_elem(map("outputs"), &cpu, &number, BPF_ANY) != 0) {
                obstacle = refusal(errno);
                continue;
            }
            outputs[cpu] = std::move(output);
        }
        attach(taps.of_cpus);
    }

    void close_outputs() {
        for (const auto& [cpu, output] : outputs) bpf_map_delete_elem(map("outputs"), &cpu);
        outputs.clear();
    }
};

Walker::Walker() : state_(std::make_unique<State>()) {}
Walker::~Walker() = default;

void Walker::connect(events::EventSet::Taps taps) {
    if (!state_->dispatcher.program) return;
    const std::lock_guard lock(state_->mutex);
    state_->taps = std::move(taps);
    state_->attach(state_->taps.of_threads);
    if (!state_->object) return;
    if (state_->taps.rings.empty()) state_->close_outputs();
    state_->open_outputs();
}

void Walker::load() {
    if (!state_->dispatcher.program) return;
    std::call_once(state_->loading, [this] {
        Object object = load_object();
        const int error = errno;
        const std::lock_guard lock(state_->mutex);
        if (!object) {
            state_->obstacle = access("/sys/kernel/btf/vmlinux", F_OK) == 0
                                   ? refusal(error)
                                   : Diagnostic{"this kernel has no BTF", "use one with CONFIG_DEBUG_INFO_BTF"};
            return;
        }
        state_->object = std::move(object);
        state_->open_outputs();
        const int program = bpf_program__fd(bpf_object__find_program_by_name(state_->object.get(), "kprof_python"));
        if (bpf_map_update_elem(state_->dispatcher.table.get(), &only_entry, &program, BPF_ANY) != 0)
            state_->obstacle = refusal(errno);
        state_->loaded_at = monotonic_time();
    });
}

std::optional<Diagnostic> Walker::obstacle() const {
    const std::lock_guard lock(state_->mutex);
    return state_->obstacle;
}

std::optional<u64> Walker::loaded_at() const {
    const std::lock_guard lock(state_->mutex);
    return state_->loaded_at;
}

u64 Walker::take_overflows() {
    const std::lock_guard lock(state_->mutex);
    u64 all = state_->overflows_taken;
    if (state_->object) bpf_map_lookup_elem(state_->map("overflows"), &only_entry, &all);
    return all - std::exchange(state_->overflows_taken, all);
}

}  // namespace kprof::python
