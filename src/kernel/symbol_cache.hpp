#pragma once

#include "kernel/kallsyms.hpp"

namespace kprof::kernel {

/// Keeps a kernel's own symbols from one recording to the next, since the kernel is slow to list them. The file is this
/// user's alone, and has only distances, so that it holds for every boot and gives away no address.
class SymbolCache {
public:
    struct Found {
        /// Their addresses are not the running kernel's.
        Kallsyms symbols;
        /// Where their `base` is now.
        RuntimeAddress base;
    };

    SymbolCache() = default;
    /// It keeps nothing if either is empty.
    SymbolCache(std::string folder, std::string build_id) : folder_(std::move(folder)), name_(std::move(build_id)) {}
    /// Empty if this user has no home of their own, as under some forms of sudo.
    static std::string usual_folder();

    [[nodiscard]] bool has_file() const { return static_cast<bool>(open_file()); }
    /// Nothing unless the file is whole, and agrees with the start of the running kernel's listing, which is `head`.
    [[nodiscard]] std::optional<Found> load(std::string_view head) const;
    /// A failure is no error: the next recording reads the listing again.
    void store(const Kallsyms& running) const;

    /// The file's content, and its reverse.
    static std::string encode(const Kallsyms& running);
    static std::optional<Found> decode(std::string content, std::string_view head);

private:
    /// These are not open unless they are private.
    [[nodiscard]] Descriptor open_folder() const;
    [[nodiscard]] Descriptor open_file() const;
    void forget_oldest() const;

    std::string folder_;
    std::string name_;
};

/// As much of /proc/kallsyms as shows where the kernel's text is, and its first symbols. Empty if that is hidden.
std::string head_of_kallsyms(const std::string& proc);

}  // namespace kprof::kernel
