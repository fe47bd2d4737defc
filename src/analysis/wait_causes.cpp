#include "analysis/wait_causes.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace kprof::analysis {
namespace {

struct WaitSign {
    WaitCause cause = WaitCause::unknown;
    Space space = Space::kernel;
    /// Any of these within a function's name. One that starts with = is the whole name, but for leading underscores and
    /// a clone's suffix.
    std::string_view parts;
};

constexpr std::array<WaitSign, 21> wait_signs{{
    {WaitCause::child, Space::kernel, "=do_wait kernel_wait4 kernel_waitid wait_for_vfork_done"},
    {WaitCause::thread, Space::user, "pthread_join pthread_clockjoin _ZNSt6thread4joinEv"},
    {WaitCause::stopped, Space::kernel, "do_signal_stop ptrace_stop do_freezer_trap"},
    {WaitCause::lock, Space::kernel, "locks_lock_ sys_flock fcntl_setlk do_semtimedop mutex_lock rwsem_down_"},
    {WaitCause::lock, Space::user, "pthread_mutex_ pthread_rwlock_ lll_lock_wait"},
    {WaitCause::futex, Space::kernel, "futex_wait futex_lock_pi"},
    {WaitCause::sleep, Space::kernel, "nanosleep timerfd_read"},
    {WaitCause::disk, Space::kernel, "io_schedule _fsync _fdatasync balance_dirty_pages"},
    {WaitCause::pipe, Space::kernel, "pipe_read pipe_write pipe_wait wait_for_partner"},
    {WaitCause::socket, Space::kernel,
     "sock_recvmsg sock_sendmsg sock_read_iter sock_write_iter sys_accept sys_connect sk_wait_data unix_stream_ "
     "inet_csk_accept"},
    {WaitCause::descriptors, Space::kernel, "do_select do_sys_poll =ep_poll do_epoll_wait"},
    {WaitCause::terminal, Space::kernel, "tty_read tty_write"},
    {WaitCause::signal, Space::kernel, "sigsuspend sys_pause sigtimedwait signalfd_read"},
    // For where the kernel's functions are hidden.
    {WaitCause::child, Space::user, "=wait4 =waitpid =waitid"},
    {WaitCause::futex, Space::user, "=pthread_cond_wait =pthread_cond_timedwait =pthread_cond_clockwait"},
    {WaitCause::sleep, Space::user, "=nanosleep =clock_nanosleep"},
    {WaitCause::disk, Space::user, "=fsync =fdatasync"},
    {WaitCause::socket, Space::user, "=accept4 =recvfrom =recvmsg =sendto =sendmsg"},
    {WaitCause::descriptors, Space::user, "=ppoll =pselect =epoll_wait =epoll_pwait"},
    {WaitCause::signal, Space::user, "=sigsuspend =sigtimedwait"},
    {WaitCause::disk, Space::module, "jbd2_log_wait_commit xlog_wait xfs_buf_iowait"},
}};

WaitCause cause_shown_by(const Function& function, Space space) {
    static const auto parts = [] {
        std::vector<WaitSign> each;
        for (const WaitSign& sign : wait_signs) {
            for (const std::string_view part : split(sign.parts, ' ')) each.push_back({sign.cause, sign.space, part});
        }
        return each;
    }();
    const std::string_view name = function.name;
    std::string_view bare = name.substr(std::min(name.find_first_not_of('_'), name.size()));
    if (space != Space::user) bare = bare.substr(0, bare.find('.'));
    for (const auto& [cause, of_space, part] : parts) {
        if (of_space == space && (part.starts_with('=') ? bare == part.substr(1) : contains(name, part))) return cause;
    }
    return WaitCause::unknown;
}

}  // namespace

std::vector<WaitCause> wait_causes(const Profile& profile) {
    std::vector<WaitCause> of_functions;
    of_functions.reserve(profile.functions.size());
    for (const Function& function : profile.functions)
        of_functions.push_back(cause_shown_by(function, profile.images[function.image].space));
    std::vector<WaitCause> causes(profile.stacks.size(), WaitCause::unknown);
    for (StackId id = 1; id < causes.size(); ++id)
        causes[id] =
            std::min(causes[profile.stacks[id].caller], of_functions[profile.frames[profile.leaf(id)].function]);
    return causes;
}

WaitCause SampleWaits::cause_of(const Sample& sample) const {
    const Function& last = profile_.function_of(profile_.leaf(sample.stack));
    if (last.name == runnable_mark) return WaitCause::cpu;
    if (last.name == unrecorded_mark) return WaitCause::unknown;
    const bool is_blocked = profile_.events[sample.event].kind == EventKind::waiting || last.name == blocked_mark;
    return is_blocked ? causes_[sample.stack] : WaitCause::none;
}

}  // namespace kprof::analysis
