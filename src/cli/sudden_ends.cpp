#include "cli/sudden_ends.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <exception>
#include <span>
#include <string_view>

#include "base/output_file.hpp"
#include "tui/terminal_guard.hpp"

namespace kprof::cli {
namespace {

std::atomic<int> failure_status;

// Everything here runs in a signal handler or without memory, so nothing allocates.

[[noreturn]] void end_with(std::initializer_list<std::string_view> message) {
    tui::TerminalGuard::restore_now();
    OutputFile::remove_unpublished();
    for (const std::string_view part : message) {
        if (write(STDERR_FILENO, part.data(), part.size()) < 0) break;
    }
    _exit(failure_status);
}

/// The path in the line of /proc/self/maps that covers the address; empty if there is none.
std::string_view file_mapped_at(uintptr_t address, std::span<char> line) {
    const Descriptor maps(open("/proc/self/maps", O_RDONLY | O_CLOEXEC));
    size_t size = 0;
    for (char letter = 0; read(maps.get(), &letter, 1) == 1;) {
        if (letter != '\n') {
            if (size < line.size()) line[size++] = static_cast<unsigned char>(letter) < ' ' ? '?' : letter;
            continue;
        }
        const std::string_view text(line.data(), std::exchange(size, 0));
        uintptr_t start = 0;
        uintptr_t end = 0;
        std::from_chars(std::from_chars(text.begin(), text.end(), start, 16).ptr + 1, text.end(), end, 16);
        if (start <= address && address < end) return text.substr(std::min(text.find('/'), text.size()));
    }
    return {};
}

/// libdw doesn't check every allocation, so it crashes just after one has failed.
void on_crash(int number) {
    if (errno == ENOMEM) end_with({"kprof: out of memory\n"});
    static_cast<void>(std::signal(number, SIG_DFL));
    static_cast<void>(raise(number));
}

void on_bus_error(int number, siginfo_t* fault, void* /*context*/) {
    if (fault->si_code != BUS_ADRERR) return on_crash(number);
    std::array<char, 4096> line{};
    const std::string_view path = file_mapped_at(reinterpret_cast<uintptr_t>(fault->si_addr), line);
    end_with({"kprof: ", path.empty() ? "a file" : path,
              " shrank or became unreadable while it was being read; try again when nothing writes to it\n"});
}

}  // namespace

void explain_sudden_ends(int status) {
    failure_status = status;
    struct sigaction action {};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, nullptr);
    for (const int number : {SIGSEGV, SIGABRT}) static_cast<void>(std::signal(number, on_crash));

    static const std::terminate_handler usual = std::set_terminate([] {
        try {
            if (std::current_exception()) throw;
        } catch (const std::bad_alloc&) {
            end_with({"kprof: out of memory\n"});
        } catch (...) {
            usual();
        }
        // Without room for an exception, the runtime comes here with none.
        if (errno == ENOMEM) end_with({"kprof: out of memory\n"});
        usual();
    });
}

}  // namespace kprof::cli
