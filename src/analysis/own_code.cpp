#include "analysis/own_code.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace kprof::analysis {
namespace {

bool is_any(std::string_view text, std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), text) != names.end();
}

bool is_of_system(const Image& image) {
    return is_library(image.file_name()) &&
           (starts_with_any(image.path, {"/usr/lib", "/lib"}) ||
            starts_with_any(image.file_name(), {"libc.so", "libpthread.so", "libstdc++.so", "libc++.so", "ld-"}));
}

/// The standard library, and the packages that are installed beside it.
bool is_installed_with_python(const Image& image) {
    return contains(image.path, "/lib/python3") || contains(image.path, "/lib64/python3");
}

bool is_of_runtime(std::string_view name) {
    return starts_with_any(name, {"__", "_IO_", "pthread_", "sem_wait",
                                  "std::", "<std::", "core::", "<core::", "alloc::", "<alloc::", "runtime.", "runtime/",
                                  "internal/", "syscall.", "sync.", "time.Sleep"}) ||
           is_any(name, {"clock_nanosleep", "nanosleep", "usleep", "sleep", "read", "write", "recv", "send", "poll",
                         "select", "epoll_wait", "fsync", "wait4", "waitpid", "syscall"});
}

}  // namespace

bool is_startup_code(std::string_view name) {
    return name.starts_with("__libc_start") ||
           is_any(name, {"_start", "start_thread", "clone", "clone3", "__clone", "__clone3", "runtime.goexit"});
}

bool is_of_c_library(const Image& image) {
    return image.kind == ImageKind::vdso ||
           starts_with_any(image.file_name(), {"libc.so", "libc-", "libpthread", "ld-"});
}

bool is_own_code(const Image& image, std::string_view name) {
    if (image.kind == ImageKind::python) return !image.name.starts_with("<frozen") && !is_installed_with_python(image);
    return !is_installed_with_python(image) && image.space == Space::user && image.kind != ImageKind::vdso &&
           !is_of_system(image) && !is_of_runtime(name) && !is_startup_code(name) && !name.starts_with("[cut") &&
           !name.ends_with("@plt");
}

}  // namespace kprof::analysis
