#include "trace/chunk_decoder.hpp"

#include <cmath>
#include <span>
#include <utility>

#include "base/hash_map.hpp"
#include "base/limits.hpp"
#include "trace/records.hpp"

namespace kprof::trace {

ChunkDecoder::ChunkDecoder(Profile& profile, SampleSink& sink) : profile_(profile), sink_(sink) {
    profile_.origins.resize(1);
}

template <typename Entry>
void ChunkDecoder::pad(std::vector<Entry>& table, u64 size, u64 limit, const Entry& placeholder) {
    if (size <= table.size()) return;
    if (!has_gaps_) fail("an entry is used that was never defined");
    // No real chunk defines this many, and a lying one must not cost gigabytes.
    constexpr u64 largest_gap = u64{1} << 21;
    if (size > limit || size - table.size() > largest_gap) fail("too much is missing");
    table.resize(size, placeholder);
}

template <typename Entry>
void ChunkDecoder::continue_at(std::vector<Entry>& table, u64 first, u64 count, u64 limit) {
    if (first < table.size()) fail("an entry is defined twice");
    if (first > limit || count > limit - first) fail("a table is larger than the limit of {} entries", limit);
    pad(table, first, limit);
}

template <typename Entry>
u32 ChunkDecoder::reference(std::vector<Entry>& table, u64 id, u64 limit) {
    if (id >= table.size()) pad(table, std::min(id, limit) + 1, limit);
    return static_cast<u32>(id);
}

void ChunkDecoder::pad_stacks(u64 size) {
    pad(profile_.stacks, size, limits::stack_nodes, StackNode{empty_stack, cut_frame});
    depths_.resize(profile_.stacks.size(), 1);
}

void ChunkDecoder::decode(Bytes chunk) {
    ByteReader in(chunk);
    const u64 sequence = in.varint();
    if (closed_ || sequence < next_sequence_) fail("a chunk is out of order");
    if (sequence > next_sequence_) has_gaps_ = true;
    next_sequence_ = sequence + 1;
    fields_.reset();
    while (!in.empty()) {
        const u64 tag = in.varint();
        const ByteReader body(in.sized());
        if (tag == 0) fail("a section has no kind");
        if (tag <= static_cast<u64>(newest_section)) {
            decode_section(static_cast<Section>(tag), body);
        } else {
            met_newer_kinds_ = true;
        }
    }
    if (std::exchange(counts_calls_in_format_1_, false)) event_for(0);
}

void ChunkDecoder::decode_section(Section tag, ByteReader in) {
    switch (tag) {
        case Section::facts:
            return decode_facts(in);
        case Section::events:
            return decode_events(in);
        case Section::runs:
            return decode_records(in, profile_.runs, limits::runs, true);
        case Section::processes:
            return decode_processes(in);
        case Section::images:
            return decode_records(in, profile_.images, limits::images, false);
        case Section::threads:
            return decode_records(in, profile_.threads, limits::threads, false);
        case Section::source_files:
            return decode_records(in, profile_.source_files, limits::functions, false);
        case Section::functions:
            return decode_functions(in);
        case Section::frames:
            return decode_frames(in);
        case Section::frame_sources:
            return decode_frame_sources(in);
        case Section::frame_hosts:
            return decode_frame_hosts(in);
        case Section::stacks:
            return decode_stacks(in);
        case Section::field_sets:
            return decode_records(in, profile_.field_sets, limits::field_sets, false);
        case Section::running_code:
            return decode_running_code(in);
        case Section::sample_fields:
            fields_.emplace(in);
            return;
        case Section::samples:
            return decode_samples(in);
        case Section::sums:
            return decode_sums(in);
        case Section::renames:
            while (!in.empty()) {
                const FrameId frame = reference(profile_.frames, in.varint(), limits::frames);
                profile_.frames[frame].function = reference(profile_.functions, in.varint(), limits::functions);
            }
            return;
        case Section::losses: {
            ByteReader record(in.sized());
            return trace::decode(record, profile_.losses);
        }
        case Section::warnings:
            return decode_warnings(in);
        case Section::end:
            if ((in.varint() & 1) == 0) profile_.complete = false;
            closed_ = true;
            return;
    }
}

void ChunkDecoder::decode_facts(ByteReader in) {
    const u64 flags = in.varint();
    profile_.has_times = (flags & 1) != 0;
    counts_calls_in_format_1_ = (flags & 2) != 0;
    while (!in.empty()) {
        std::string key;
        trace::decode(in, key);
        trace::decode(in, profile_.origins.front().facts[key]);
    }
}

template <typename Entry>
void ChunkDecoder::decode_records(ByteReader in, std::vector<Entry>& table, u64 limit, bool may_replace) {
    for (u64 id = in.varint(); !in.empty(); ++id) {
        RecordReader record(in.sized());
        if (!may_replace || id >= table.size()) {
            continue_at(table, id, 1, limit);
            table.emplace_back();
        }
        trace::decode(record, table[id]);
        met_newer_kinds_ |= record.met_newer_kind;
    }
}

void ChunkDecoder::decode_events(ByteReader in) {
    for (u64 id = in.varint(); !in.empty(); ++id) {
        RecordReader record(in.sized());
        if (id >= limits::events) fail("a table is larger than the limit of {} entries", limits::events);
        if (id > events_.size()) event_for(id);
        if (id == events_.size()) events_.push_back(add_event({}));
        trace::decode(record, profile_.events[events_[id]]);
        met_newer_kinds_ |= record.met_newer_kind;
    }
}

EventId ChunkDecoder::add_event(const Event& event) {
    profile_.events.push_back(event);
    return static_cast<EventId>(profile_.events.size() - 1);
}

EventId ChunkDecoder::event_for(u64 code) {
    if (code == 0 && !calls_of_format_1_) calls_of_format_1_ = add_event(Event::counted_calls());
    if (code == 0) return *calls_of_format_1_;
    if (code > events_.size()) {
        const size_t known = events_.size();
        pad(events_, code, limits::events);
        for (EventId& id : std::span(events_).subspan(known))
            id = add_event({.name = std::string(unknown_name), .unit = "count"});
    }
    return events_[code - 1];
}

void ChunkDecoder::decode_processes(ByteReader in) {
    for (in.varint(); !in.empty();) {
        ByteReader record(in.sized());
        ProcessLife process;
        trace::decode(record, process);
        if (profile_.processes.size() == limits::threads)
            fail("a table is larger than the limit of {} entries", limits::threads);
        reference(profile_.runs, process.run, limits::runs);
        process.arguments = *arguments_.insert(process.arguments).first;
        profile_.processes.push_back(std::move(process));
    }
}

void ChunkDecoder::decode_running_code(ByteReader in) {
    for (in.varint(); !in.empty();) {
        ByteReader record(in.sized());
        RunningCode code;
        trace::decode(record, code);
        reference(profile_.functions, code.function, limits::functions);
        profile_.running_code.push_back(std::move(code));
    }
}

void ChunkDecoder::decode_warnings(ByteReader in) {
    for (in.varint(); !in.empty();) {
        ByteReader record(in.sized());
        Diagnostic warning;
        trace::decode(record, warning);
        profile_.warnings.add(warning.cause, warning.remedy);
    }
}

void ChunkDecoder::decode_functions(ByteReader in) {
    const u64 first = in.varint();
    FreshIds fresh(in.varint());
    ColumnReader images(in);
    ColumnReader starts(in);
    ColumnReader sizes(in);
    ByteReader names(in.sized());
    continue_at(profile_.functions, first, images.remaining(), limits::functions);
    while (images.remaining() > 0) {
        const ImageId image = reference(profile_.images, fresh.decode(images.get()), limits::images);
        profile_.functions.push_back(
            {image, std::string(limits::checked_name(names.take(sizes.get()))), starts.get() - 1});
    }
}

void ChunkDecoder::decode_frames(ByteReader in) {
    const u64 first = in.varint();
    FreshIds fresh(in.varint());
    ColumnReader functions(in);
    ColumnReader addresses(in);
    continue_at(profile_.frames, first, functions.remaining(), limits::frames);
    while (functions.remaining() > 0) {
        const FunctionId id = reference(profile_.functions, fresh.decode(functions.get()), limits::functions);
        const Function& function = profile_.functions[id];
        const u64 address = function.start + addresses.get();
        const bool function_is_missing = has_gaps_ && function == Function{};
        profile_.frames.push_back({.function = id, .address = function_is_missing ? no_address : address});
    }
}

void ChunkDecoder::decode_frame_sources(ByteReader in) {
    while (!in.empty()) {
        Frame& frame = profile_.frames[reference(profile_.frames, in.varint(), limits::frames)];
        frame.file = reference(profile_.source_files, in.varint(), limits::functions);
        frame.line = static_cast<u32>(in.varint());
        const u64 bits = in.varint();
        frame.inlined = (bits & 1) != 0;
        const u64 reason = bits >> 1 & 63;
        frame.cut = reason < cut_reasons.size() ? static_cast<CutReason>(reason) : CutReason::unknown;
    }
}

void ChunkDecoder::decode_frame_hosts(ByteReader in) {
    for (u64 id = 0; !in.empty();) {
        const FrameId frame = reference(profile_.frames, id += in.varint(), limits::frames);
        const u64 host = in.varint();
        if (host >= frame) fail("a frame takes the place of a later one");
        // Readers follow these links, so they must soon end.
        const FrameId above = profile_.frames[host].host;
        if (frame <= last_hosted_ || profile_.frames[above].host != unknown_frame)
            fail("a frame takes the place of too many");
        profile_.frames[last_hosted_ = frame].host = static_cast<FrameId>(host);
    }
}

void ChunkDecoder::decode_stacks(ByteReader in) {
    const u64 first = in.varint();
    FreshIds fresh(in.varint());
    ColumnReader lengths(in);
    ColumnReader callers(in);
    ColumnReader frames(in);
    pad_stacks(first);
    continue_at(profile_.stacks, first, frames.remaining(), limits::stack_nodes);
    while (lengths.remaining() > 0) {
        u64 caller = callers.get();
        if (caller >= profile_.stacks.size()) fail("a stack continues one that was never defined");
        for (u64 left = lengths.get(); left > 0; --left) {
            if (depths_[caller] >= limits::stack_depth)
                fail("a stack is deeper than the limit of {} frames", limits::stack_depth);
            const FrameId frame = reference(profile_.frames, fresh.decode(frames.get()), limits::frames);
            depths_.push_back(static_cast<u16>(depths_[caller] + 1));
            profile_.stacks.push_back({static_cast<StackId>(caller), frame});
            caller = profile_.stacks.size() - 1;
        }
    }
}

void ChunkDecoder::decode_samples(ByteReader in) {
    FreshStacks fresh(profile_.stacks, in.varint());
    const u64 first_time = in.varint();
    ColumnReader events(in);
    ColumnReader runs(in);
    ColumnReader cpus(in);
    ColumnReader threads(in);
    ColumnReader times(in);
    ColumnReader weights(in);
    ColumnReader stacks(in);
    WordMap<Lane> lanes;
    while (events.remaining() > 0) {
        const u64 event = events.get();
        const auto cpu = static_cast<u32>(cpus.get() - 1);
        Lane& lane = lanes.try_emplace(pack(static_cast<u32>(event), cpu), Lane{.time = first_time}).first.value();
        lane.thread += unzigzag(threads.get());
        lane.time += unzigzag(times.get());
        lane.weight += unzigzag(weights.get());
        deliver({.cpu = cpu, .time = lane.time, .weight = static_cast<double>(lane.weight)}, event, runs.get(),
                lane.thread, fresh.decode(stacks.get()));
    }
}

void ChunkDecoder::decode_sums(ByteReader in) {
    while (!in.empty()) {
        std::array<u64, 6> fields{};
        for (u64& field : fields) field = in.varint();
        const auto [event, run, cpu, thread, time, stack] = fields;
        const Sample sum{
            .cpu = static_cast<u32>(cpu - 1), .time = time, .count = in.read<double>(), .weight = in.read<double>()};
        if (!fits_trace(sum)) fail("a weight is out of range");
        deliver(sum, event, run, thread, stack);
    }
}

void ChunkDecoder::deliver(Sample sample, u64 event_code, u64 run, u64 thread, u64 stack) {
    if (stack >= profile_.stacks.size()) pad_stacks(std::min(stack, limits::stack_nodes) + 1);
    sample.event = event_for(event_code);
    sample.run = reference(profile_.runs, run, limits::runs);
    sample.thread = reference(profile_.threads, thread, limits::threads);
    sample.stack = static_cast<StackId>(stack);
    if (fields_ && fields_->remaining() > 0)
        sample.fields = reference(profile_.field_sets, fields_->get(), limits::field_sets);
    sink_.add(sample);
}

}  // namespace kprof::trace
