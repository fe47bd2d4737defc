#include "analysis/wait_causes.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace kprof::analysis {
namespace {

struct WaitSign {
    WaitCause cause = WaitCause::unknown;
    Space space = Space::kernel;
    /// Any of these within a function's name.
    std::string_view parts;
};

constexpr std::array<WaitSign, 9> wait_signs{{
    {WaitCause::child, Space::kernel, "do_wait kernel_wait4 kernel_waitid wait_for_vfork_done"},
    {WaitCause::thread, Space::user, "pthread_join pthread_clockjoin _ZNSt6thread4joinEv"},
    {WaitCause::lock, Space::user, "pthread_mutex_ pthread_rwlock_ lll_lock_wait"},
    {WaitCause::futex, Space::kernel, "futex_wait futex_lock_pi"},
    {WaitCause::sleep, Space::kernel, "nanosleep"},
    {WaitCause::disk, Space::kernel, "io_schedule _fsync _fdatasync balance_dirty_pages"},
    {WaitCause::pipe, Space::kernel, "pipe_read pipe_write pipe_wait"},
    {WaitCause::socket, Space::kernel,
     "sock_recvmsg sock_sendmsg sock_read_iter sock_write_iter sys_accept sys_connect"},
    {WaitCause::descriptors, Space::kernel, "do_select do_sys_poll ep_poll"},
}};

WaitCause cause_shown_by(const Function& function, Space space) {
    for (const WaitSign& sign : wait_signs) {
        if (sign.space != space) continue;
        for (const std::string_view part : split(sign.parts, ' ')) {
            if (contains(function.name, part)) return sign.cause;
        }
    }
    return WaitCause::unknown;
}

}  // namespace

const WaitText& text_of(WaitCause cause) {
    static constexpr std::array<WaitText, 10> texts{{
        {"child", "for a child process"},
        {"thread", "for a thread to end"},
        {"lock", "for a lock"},
        {"futex", "for a lock or another thread"},
        {"sleep", "in a sleep"},
        {"disk", "for a disk"},
        {"pipe", "for a pipe"},
        {"socket", "for a socket"},
        {"poll", "in poll or select"},
        {"unknown", "off the CPU"},
    }};
    return texts.at(static_cast<size_t>(cause));
}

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

}  // namespace kprof::analysis
