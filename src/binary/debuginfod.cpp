#include "binary/debuginfod.hpp"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include <memory>

#include "base/clock.hpp"
#include "base/environment.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace kprof::binary {
namespace {

struct Limit {
    const char* variable;
    u64 usual_seconds;

    /// To libdebuginfod, 0 means no limit.
    [[nodiscard]] bool is_passed(u64 time) const {
        const u64 seconds = parse_unsigned(environment(variable)).value_or(usual_seconds);
        return seconds != 0 && time / second >= seconds;
    }
};
constexpr Limit idle_limit{"DEBUGINFOD_TIMEOUT", 10};
constexpr Limit whole_limit{"DEBUGINFOD_MAXTIME", 300};

/// Loaded rather than linked, because it brings in libcurl, which would slow every start.
template <typename Function>
Function* from_library(const char* name) {
    void* library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
    return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

}  // namespace

struct Debuginfod::Request {
    Debuginfod& owner;
    const std::string& name;
    decltype(&debuginfod_get_url) url_of;
    u64 last_tick = monotonic_time();
    long received = 0;

    /// Returns the limit that has been passed, if one has.
    const Limit* account(bool has_advanced) {
        const u64 now = monotonic_time();
        const u64 passed = now - std::exchange(last_tick, now);
        owner.spent_ += passed;
        owner.idle_ = has_advanced ? 0 : owner.idle_ + passed;
        const Limit* limit = idle_limit.is_passed(owner.idle_)     ? &idle_limit
                             : whole_limit.is_passed(owner.spent_) ? &whole_limit
                                                                   : nullptr;
        if (limit != nullptr && owner.given_up_.all().empty())
            owner.given_up_.add(
                fmt::format("gave up on debuginfod after {} s, at {}, so names and lines may be missing",
                            owner.spent_ / second, name),
                fmt::format("allow more seconds with {}, or unset DEBUGINFOD_URLS", limit->variable));
        return limit;
    }

    /// Until a server has answered, the numbers count calls and not bytes.
    bool tick(debuginfod_client* client, long done, long size) {
        const bool downloading = url_of(client) != nullptr;
        const bool goes_on = account(downloading && done > std::exchange(received, done)) == nullptr;
        // A log shows no progress bar.
        if (owner.spent_ >= 2 * second && !std::exchange(owner.announced_, true))
            owner.reporter_.note(fmt::format("waiting for debuginfod ({})", trim(environment("DEBUGINFOD_URLS"))));
        owner.reporter_.progress(fmt::format("{} {}", downloading ? "downloading" : "asking debuginfod for", name),
                                 downloading && size > 0 ? static_cast<double>(done) / static_cast<double>(size) : -1);
        return goes_on;
    }
};

std::string Debuginfod::fetch(const std::string& name, const std::string& build_id, bool executable) {
    const std::lock_guard lock(mutex_);
    if (environment("DEBUGINFOD_URLS").empty() || build_id.empty() || !given_up_.all().empty()) return "";
    auto* begin = from_library<decltype(debuginfod_begin)>("debuginfod_begin");
    if (begin == nullptr) {
        given_up_.add("DEBUGINFOD_URLS is set, but libdebuginfod.so.1 is not installed");
        return "";
    }
    auto* end = from_library<decltype(debuginfod_end)>("debuginfod_end");
    const std::unique_ptr<debuginfod_client, decltype(end)> client(begin(), end);
    if (!client) return "";
    Request request{*this, name, from_library<decltype(debuginfod_get_url)>("debuginfod_get_url")};
    from_library<decltype(debuginfod_set_user_data)>("debuginfod_set_user_data")(client.get(), &request);
    from_library<decltype(debuginfod_set_progressfn)>("debuginfod_set_progressfn")(
        client.get(), [](debuginfod_client* asking, long done, long size) {
            static auto* const data_of = from_library<decltype(debuginfod_get_user_data)>("debuginfod_get_user_data");
            return static_cast<Request*>(data_of(asking))->tick(asking, done, size) ? 0 : 1;
        });

    char* path = nullptr;
    auto* find = from_library<decltype(debuginfod_find_debuginfo)>(executable ? "debuginfod_find_executable"
                                                                              : "debuginfod_find_debuginfo");
    const Descriptor file(find(client.get(), reinterpret_cast<const unsigned char*>(build_id.c_str()), 0, &path));
    const std::unique_ptr<char, decltype(&std::free)> owner(path, std::free);
    if (file && path != nullptr) return path;
    request.account(false);
    return "";
}

Diagnostics Debuginfod::warnings() const {
    const std::lock_guard lock(mutex_);
    return given_up_;
}

}  // namespace kprof::binary
