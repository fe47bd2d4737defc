#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/processor.hpp"
#include "events/decoder.hpp"
#include "profile/profile.hpp"

namespace kprof::formats {

/// What a perf.data says about itself: its events, its machine and its build-ids. A file has this around its records;
/// a pipe has it in records of perf's own.
struct PerfHeader {
    struct Attributes {
        u32 type = 0;
        u64 config = 0;
        Event event;
        events::Layout layout;
        bool has_user_chain = true;
        bool is_precise = false;
        bool monotonic_clock = false;
        u32 longest_chain = 0;
        std::vector<u64> ids;
    };

    std::endian order = std::endian::little;
    std::vector<Attributes> events;
    std::map<std::string, std::string> facts;
    /// By path.
    std::map<std::string, std::string> build_ids;
    std::string kernel_build_id;
    /// More records are in the files data.0, data.1 and so on beside it, as `perf record --threads` writes them.
    bool has_parts = false;

    /// Takes one perf_event_attr of any age, followed by ids.
    void add_event(Bytes attributes, Bytes ids);
    void add_feature(u64 feature, Bytes content);
    void add_build_id(Bytes record);
    void rename_event(u64 id, std::string_view name);

    [[nodiscard]] std::string fact(const std::string& key) const { return facts.contains(key) ? facts.at(key) : ""; }
    /// A file that was cut short doesn't say, but its registers tell the two that can be unwound apart.
    [[nodiscard]] Processor processor() const;
};

}  // namespace kprof::formats
