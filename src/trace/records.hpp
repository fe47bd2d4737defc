#pragma once

#include "base/bytes.hpp"
#include "profile/profile.hpp"

/// The encodings of the small tables. A reader ignores what follows the fields that it knows.
namespace kprof::trace {

void encode(ByteWriter& out, const Event& event);
void encode(ByteWriter& out, const Run& run);
void encode(ByteWriter& out, const ProcessLife& process);
void encode(ByteWriter& out, const Image& image);
void encode(ByteWriter& out, const Thread& thread);
void encode(ByteWriter& out, const RunningCode& code);
void encode(ByteWriter& out, const Losses& losses);
void encode(ByteWriter& out, const Diagnostic& warning);
void encode(ByteWriter& out, const std::string& text);

/// A value of an enumeration that only a newer kprof knows becomes the one that claims least, and sets this.
struct RecordReader : ByteReader {
    using ByteReader::ByteReader;
    bool met_newer_kind = false;
};

/// Leaves the event's totals alone.
void decode(RecordReader& in, Event& event);
void decode(RecordReader& in, Run& run);
void decode(RecordReader& in, Image& image);
void decode(ByteReader& in, ProcessLife& process);
void decode(ByteReader& in, Thread& thread);
void decode(ByteReader& in, RunningCode& code);
void decode(ByteReader& in, Losses& losses);
void decode(ByteReader& in, Diagnostic& warning);
void decode(ByteReader& in, std::string& text);

}  // namespace kprof::trace
