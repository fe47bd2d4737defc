#include "base/container.hpp"

#include <fmt/format.h>
#include <sys/statvfs.h>

#include "base/file.hpp"

namespace kprof {

bool is_in_user_namespace(const SystemRoots& roots) {
    const std::string users = read_line(roots.proc + "/self/uid_map");
    return !users.empty() && !users.ends_with("4294967295");
}

bool is_in_container(const SystemRoots& roots) {
    struct statvfs mount {};
    return (statvfs((roots.proc + "/sys/kernel").c_str(), &mount) == 0 && (mount.f_flag & ST_RDONLY) != 0) ||
           is_in_user_namespace(roots);
}

std::string advise_sysctl(std::string_view settings, const SystemRoots& roots) {
    return fmt::format("run `sudo sysctl {}`{}", settings, is_in_container(roots) ? " on the host" : "");
}

}  // namespace kprof
