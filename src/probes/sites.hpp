#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/diagnostics.hpp"
#include "base/text.hpp"

namespace kprof::probes {

struct TimedFunction {
    std::string name;
    bool is_in_kernel = false;
    /// Where it starts: in the running kernel, or as a link address.
    u64 address = 0;
};

/// What it means for a call of one function that a probe is hit.
struct Meaning {
    enum class Kind : u8 {
        enters,
        returns,
        /// It jumps to another function, which will return in its place.
        hands_over,
        /// That other function returns, which may have nothing to do with this one.
        returns_for_it,
        /// It has returned, which a probe on the instruction may have told already.
        has_returned,
    };

    Kind kind = Kind::enters;
    /// A position among the functions.
    u32 function = 0;
};

/// One probe.
struct Site {
    /// Empty for the kernel.
    std::string file;
    /// An offset in the file, or an address in the kernel.
    u64 place = 0;
    /// In the kernel: it is hit once the function at that address has returned.
    bool is_after_return = false;
    bool is_in_go = false;
    /// It is set only if the kernel refuses another probe of its function.
    bool is_spare = false;
    /// In the order in which they apply.
    std::vector<Meaning> meanings;

    [[nodiscard]] bool ends_calls() const {
        return std::any_of(meanings.begin(), meanings.end(), [](const Meaning& meaning) {
            return meaning.kind != Meaning::Kind::enters && meaning.kind != Meaning::Kind::hands_over;
        });
    }
};

struct FileVersion {
    u64 inode = 0;
    u64 written = 0;

    bool operator==(const FileVersion&) const = default;
};

/// What is to be timed, and how.
struct Sites {
    std::vector<TimedFunction> functions;
    std::vector<Site> sites;
    /// The functions that match but can't be timed, by the reason.
    std::map<std::string, std::vector<std::string>> left_out;
    /// Those of a system call that does next to nothing, on which to measure the cost of the kernel's probes.
    std::shared_ptr<const Sites> getppid;
    std::map<std::string, FileVersion> files;

    [[nodiscard]] Diagnostics warnings() const {
        Diagnostics said;
        for (const auto& [reason, names] : left_out) said.add(join(names, ", ") + " can't be timed: " + reason);
        return said;
    }
};

/// The raw part of the sample that a probe writes.
struct [[gnu::packed]] Hit {
    /// On the monotonic clock.
    u64 time = 0;
    /// The goroutine, which may change its thread and move its stack; else 0.
    u64 goroutine = 0;
    /// The stack pointer as it is at the function's entry; in a goroutine, from the top of its stack.
    u64 stack = 0;
    /// In a program: where the call returns to.
    u64 caller = 0;
    u32 site = 0;

    static Hit in(Bytes raw) {
        ByteReader fields(raw, std::endian::native);
        return {fields.read<u64>(), fields.read<u64>(), fields.read<u64>(), fields.read<u64>(), fields.read<u32>()};
    }
};

}  // namespace kprof::probes
