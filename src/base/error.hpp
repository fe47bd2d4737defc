#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace kprof {

/// Why a command can't go on, worded as "what happened; what to do".
class Error : public std::runtime_error {
public:
    enum class Kind { failure, wrong_build };

    explicit Error(const std::string& message, Kind kind = Kind::failure) : std::runtime_error(message), kind_(kind) {}
    [[nodiscard]] Kind kind() const { return kind_; }

private:
    Kind kind_;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
    throw Error(fmt::format(format, std::forward<Args>(args)...));
}

/// The message of any exception, with the standard library's own put into words.
inline std::string describe(const std::exception& error) {
    if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return "out of memory";
    const auto* system = dynamic_cast<const std::system_error*>(&error);
    const bool lacks_thread = system != nullptr && system->code() == std::errc::resource_unavailable_try_again;
    return lacks_thread ? "cannot start a thread: out of memory, or of processes" : error.what();
}

inline std::string describe_errno(int code = errno) { return std::generic_category().message(code); }

}  // namespace kprof
