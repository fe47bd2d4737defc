#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/bytes.hpp"

namespace kprof::runtimes {

/// What a runtime has said about its generated code, in a perf map or a jitdump file. Both may arrive in pieces.
class JitSymbols {
public:
    struct Code {
        u64 start = 0;
        u64 size = 0;
        /// 0 where the source has no times.
        u64 time = 0;
        std::string name;
    };

    /// These return how many bytes they used; the rest must be given again with what follows it.
    size_t add_perf_map(Bytes text);
    size_t add_jitdump(Bytes bytes);

    /// The code that was at `address` throughout that stretch of time. Null if there was none, or more than one.
    [[nodiscard]] const Code* find(u64 address, u64 from, u64 until) const;
    /// Whether anything was ever said to be at `address`.
    [[nodiscard]] bool mentions(u64 address) const { return !covering(address).empty(); }

private:
    void add(Code code);
    void add_jitdump_record(u32 kind, u64 time, ByteReader in);
    [[nodiscard]] std::vector<const Code*> covering(u64 address) const;

    /// Grouped by the number of bits in the size, so that a search looks back only as far as it must.
    std::map<int, std::multimap<u64, Code>> by_size_;
    enum class Dump { unopened, timed, untimed, unreadable } dump_ = Dump::unopened;
};

}  // namespace kprof::runtimes
