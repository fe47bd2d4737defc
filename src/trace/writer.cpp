#include "trace/writer.hpp"

#include <cmath>

#include "base/hash_map.hpp"
#include "base/limits.hpp"
#include "trace/records.hpp"

namespace kprof::trace {
namespace {

constexpr size_t section_entries = size_t{1} << 17;
constexpr size_t section_bytes = limits::chunk_bytes / 8;

std::string head(std::initializer_list<u64> numbers) {
    ByteWriter out;
    for (const u64 number : numbers) out.varint(number);
    return out.bytes();
}

template <typename Entry>
std::string record_of(const Entry& entry) {
    ByteWriter fields;
    encode(fields, entry);
    ByteWriter record;
    record.sized(fields.bytes());
    return record.bytes();
}

bool fits_columns(const Sample& sample) {
    return sample.count == 1 && sample.weight == std::floor(sample.weight) && sample.weight >= 0 &&
           sample.weight < 0x1p63;
}

}  // namespace

Writer::Writer(const Profile& profile, Output output) : profile_(profile), output_(std::move(output)) {}

void Writer::add(const Sample& sample) {
    if (!fits_trace(sample)) fail("the weight {} is more than a trace can hold", sample.weight);
    (fits_columns(sample) ? samples_ : sums_).push_back(sample);
    if (samples_.size() + sums_.size() >= section_entries) flush();
}

void Writer::flush() {
    add_pending();
    emit();
}

void Writer::close() {
    add_pending();
    chunk_.add(Section::end, head({profile_.complete ? 1U : 0U}));
    emit();
}

void Writer::add_pending() {
    if (!started_) add_facts();
    const Progress before = written_;
    add_if_changed(Section::events, profile_.events, written_events_);
    add_if_changed(Section::runs, profile_.runs, written_runs_);
    add_records(Section::processes, profile_.processes, written_.processes);
    add_records(Section::images, profile_.images, written_.images);
    add_records(Section::threads, profile_.threads, written_.threads);
    add_records(Section::source_files, profile_.source_files, written_.source_files);
    while (written_.functions < profile_.functions.size()) add_functions(before.images);
    while (written_.frames < profile_.frames.size()) add_frames(before.functions);
    add_renames();
    while (written_.stacks < profile_.stacks.size()) add_stacks(before.frames);
    add_records(Section::field_sets, profile_.field_sets, written_.field_sets);
    add_records(Section::running_code, profile_.running_code, written_.running_code);
    if (!samples_.empty()) add_samples(before.stacks);
    if (!sums_.empty()) add_sums();
    if (profile_.losses != written_losses_) chunk_.add(Section::losses, record_of(written_losses_ = profile_.losses));
    add_records(Section::warnings, profile_.warnings.all(), written_.warnings);
}

void Writer::emit() {
    if (chunk_.empty()) return;
    output_(std::exchange(started_, true) ? chunk_.finish() : make_header() + chunk_.finish());
    chunk_size_ = 0;
}

void Writer::account(size_t bytes) {
    chunk_size_ += bytes;
    if (chunk_size_ >= section_bytes) emit();
}

void Writer::add_facts() {
    ByteWriter out;
    out.varint(profile_.has_times ? 1U : 0U);
    if (!profile_.origins.empty()) {
        for (const auto& [key, value] : profile_.origins.front().facts) {
            encode(out, key);
            encode(out, value);
        }
    }
    chunk_.add(Section::facts, out.bytes());
}

template <typename Entry>
void Writer::add_records(Section tag, const std::vector<Entry>& table, size_t& written) {
    while (written < table.size()) {
        std::string body = head({written});
        while (written < table.size() && body.size() < section_bytes) body += record_of(table[written++]);
        chunk_.add(tag, body);
        account(body.size());
    }
}

template <typename Entry>
void Writer::add_if_changed(Section tag, const std::vector<Entry>& table, std::vector<std::string>& written) {
    written.resize(table.size());
    for (size_t id = 0; id < table.size(); ++id) {
        std::string record = record_of(table[id]);
        if (record == written[id]) continue;
        chunk_.add(tag, head({id}) + record);
        account(record.size());
        written[id] = std::move(record);
    }
}

void Writer::add_functions(size_t first_image) {
    const size_t first = written_.functions;
    FreshIds fresh(first_image);
    ColumnWriter images;
    ColumnWriter starts;
    ColumnWriter sizes;
    std::string names;
    size_t& id = written_.functions;
    for (; id < profile_.functions.size() && id - first < section_entries && names.size() < section_bytes; ++id) {
        const Function& function = profile_.functions[id];
        images.put(fresh.encode(function.image));
        starts.put(function.start + 1);
        sizes.put(function.name.size());
        names += function.name;
    }
    chunk_.add(Section::functions, head({first, first_image}),
               {images.low(), images.high(), starts.low(), starts.high(), sizes.low(), sizes.high(), names});
    account(names.size() + (id - first) * 20);
}

void Writer::add_frames(size_t first_function) {
    const size_t first = written_.frames;
    FreshIds fresh(first_function);
    ColumnWriter functions;
    ColumnWriter addresses;
    ByteWriter sources;
    ByteWriter hosts;
    size_t last_hosted = 0;
    size_t& id = written_.frames;
    for (; id < profile_.frames.size() && id - first < section_entries; ++id) {
        const Frame& frame = profile_.frames[id];
        functions.put(fresh.encode(frame.function));
        // Unsigned wrap-around makes this 0 where neither address is known.
        addresses.put(frame.address - profile_.functions[frame.function].start);
        if (frame.file != 0 || frame.line != 0 || frame.inlined || frame.cut != CutReason::unknown)
            sources.append(
                head({id, frame.file, frame.line, (frame.inlined ? 1U : 0U) | static_cast<u64>(frame.cut) << 1}));
        if (frame.host != unknown_frame) hosts.append(head({id - std::exchange(last_hosted, id), frame.host}));
    }
    chunk_.add(Section::frames, head({first, first_function}),
               {functions.low(), functions.high(), addresses.low(), addresses.high()});
    if (!sources.bytes().empty()) chunk_.add(Section::frame_sources, sources.bytes());
    if (!hosts.bytes().empty()) chunk_.add(Section::frame_hosts, hosts.bytes());
    account(sources.bytes().size() + hosts.bytes().size() + (id - first) * 16);
}

void Writer::add_renames() {
    for (size_t first = 0; first < renamed_.size(); first += section_entries) {
        std::string body;
        for (size_t i = first; i < std::min(renamed_.size(), first + section_entries); ++i) {
            body += head({renamed_[i], profile_.frames[renamed_[i]].function});
        }
        chunk_.add(Section::renames, body);
        account(body.size());
    }
    renamed_.clear();
}

void Writer::add_stacks(size_t first_frame) {
    const size_t first = written_.stacks;
    FreshIds fresh(first_frame);
    ColumnWriter lengths;
    ColumnWriter callers;
    ColumnWriter frames;
    size_t& id = written_.stacks;
    while (id < profile_.stacks.size() && id - first < section_entries) {
        const size_t chain_start = id;
        callers.put(profile_.stacks[id].caller);
        do {
            frames.put(fresh.encode(profile_.stacks[id++].frame));
        } while (id < profile_.stacks.size() && profile_.stacks[id].caller == id - 1);
        lengths.put(id - chain_start);
    }
    chunk_.add(Section::stacks, head({first, first_frame}),
               {lengths.low(), lengths.high(), callers.low(), callers.high(), frames.low(), frames.high()});
    account((id - first) * 12);
}

void Writer::add_fields_of(const std::vector<Sample>& samples) {
    if (std::none_of(samples.begin(), samples.end(), std::mem_fn(&Sample::fields))) return;
    ColumnWriter sets;
    for (const Sample& sample : samples) sets.put(sample.fields);
    chunk_.add(Section::sample_fields, "", {sets.low(), sets.high()});
}

void Writer::add_samples(size_t first_stack) {
    add_fields_of(samples_);
    FreshStacks fresh(profile_.stacks, first_stack);
    WordMap<Lane> lanes;
    std::array<ColumnWriter, 7> columns;
    auto& [events, runs, cpus, threads, times, weights, stacks] = columns;
    const u64 first_time = samples_.front().time;
    for (const Sample& sample : samples_) {
        Lane& lane = lanes.try_emplace(pack(sample.event, sample.cpu), Lane{.time = first_time}).first.value();
        const auto weight = static_cast<u64>(sample.weight);
        events.put(static_cast<u32>(sample.event + 1));
        runs.put(sample.run);
        cpus.put(static_cast<u32>(sample.cpu + 1));
        threads.put(zigzag(sample.thread - lane.thread));
        times.put(zigzag(sample.time - lane.time));
        weights.put(zigzag(weight - lane.weight));
        stacks.put(fresh.encode(sample.stack));
        lane = {sample.thread, sample.time, weight};
    }
    std::vector<Bytes> planes;
    for (const ColumnWriter& column : columns) planes.insert(planes.end(), {column.low(), column.high()});
    chunk_.add(Section::samples, head({first_stack, first_time}), planes);
    samples_.clear();
}

void Writer::add_sums() {
    add_fields_of(sums_);
    ByteWriter out;
    for (const Sample& sum : sums_) {
        out.append(head({static_cast<u32>(sum.event + 1), sum.run, static_cast<u32>(sum.cpu + 1), sum.thread, sum.time,
                         sum.stack}));
        out.write(sum.count);
        out.write(sum.weight);
    }
    chunk_.add(Section::sums, out.bytes());
    sums_.clear();
}

std::string serialize(const Profile& profile) {
    std::string bytes;
    Writer writer(profile, [&bytes](Bytes chunk) { bytes += chunk; });
    for (const Sample& sample : profile.samples) writer.add(sample);

    writer.close();
    return bytes;
}

}  // namespace kprof::trace
