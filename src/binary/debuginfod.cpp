#include "binary/debuginfod.hpp"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include <memory>

#include "base/environment.hpp"
#include "base/file.hpp"

namespace kprof::binary {

std::string fetch_from_debuginfod(const std::string& build_id, bool executable) {
    if (environment("DEBUGINFOD_URLS").empty() || build_id.empty()) return "";
    // Loaded here rather than linked, because it brings in libcurl, which would slow every start.
    void* library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
    if (library == nullptr) return "";
    const auto begin = reinterpret_cast<decltype(&debuginfod_begin)>(dlsym(library, "debuginfod_begin"));
    const auto end = reinterpret_cast<decltype(&debuginfod_end)>(dlsym(library, "debuginfod_end"));
    const auto find = reinterpret_cast<decltype(&debuginfod_find_debuginfo)>(
        dlsym(library, executable ? "debuginfod_find_executable" : "debuginfod_find_debuginfo"));
    if (begin == nullptr || end == nullptr || find == nullptr) return "";

    const std::unique_ptr<debuginfod_client, decltype(end)> client(begin(), end);
    char* path = nullptr;
    const Descriptor file(
        client ? find(client.get(), reinterpret_cast<const unsigned char*>(build_id.c_str()), 0, &path) : -1);
    const std::unique_ptr<char, decltype(&std::free)> owner(path, std::free);
    return file && path != nullptr ? path : "";
}

}  // namespace kprof::binary
