#pragma once

#include <linux/perf_event.h>

#include <map>
#include <vector>

#include "events/records.hpp"
#include "python/protocol.h"

namespace kprof::python {

/// One of the walker's records in a ring of samples. Its views point into the record.
struct Message {
    RuntimeAddress ip;
    events::Task task;
    u32 cpu = 0;
    Bytes body;

    /// Of the events that carry them.
    static perf_event_attr attributes();
    static Message parse(Bytes record);

    [[nodiscard]] bool is_walk() const;
};

struct Walk {
    python_walk head{};
    /// Innermost first.
    std::vector<python_frame> frames;

    void read(Bytes body);
};

/// What Python knows of a function. The texts are UTF-8.
struct CodeDescription {
    python_code head{};
    std::string name;
    std::string file;
    std::string line_table;

    static CodeDescription parse(Bytes body);
};

/// A walk belongs to the very next sample in its ring. Times can't pair them: kernels differ in which they stamp first.
class WalkPairer {
public:
    void offer(const Message& walk);
    /// The body of the sample's walk, if it has one. It is valid until the next call.
    Bytes take(const events::SampleRecord& sample);
    /// The next sample may not be the one that followed.
    void note_loss();

private:
    struct Waiting {
        bool is_there = false;
        RuntimeAddress ip;
        i32 tid = 0;
        std::string body;
    };

    std::map<u32, Waiting> by_cpu_;
};

}  // namespace kprof::python
