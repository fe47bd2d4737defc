#pragma once

#include "record/facts.hpp"
#include "record/recording.hpp"
#include "trace/writer.hpp"

namespace kprof::record {

/// A recording whose sink is a trace. The start of the trace is written at once.
class TraceRecording {
public:
    TraceRecording(const Setup& setup, trace::Writer::Output output)
        : profile_(describe_recording(setup.options, setup.plan)),
          writer_(profile_, std::move(output)),
          recording_(setup, profile_, writer_) {}

    Recording& operator*() { return recording_; }
    Recording* operator->() { return &recording_; }

private:
    Profile profile_;
    trace::Writer writer_;
    Recording recording_;
};

}  // namespace kprof::record
