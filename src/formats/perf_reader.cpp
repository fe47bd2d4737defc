#include <linux/perf_event.h>
#include <zstd.h>

#include <future>

#include "base/compression.hpp"
#include "base/input_file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "collect/collector.hpp"
#include "formats/perf_machine.hpp"
#include "formats/readers.hpp"

namespace kprof::formats {
namespace {

using events::RecordHeader;

/// The records that perf itself adds to the kernel's.
enum PerfRecord : u32 {
    attributes = 64,
    event_type,
    tracing_data,
    build_id_record,
    finished_round,
    hardware_trace = 71,
    event_update = 78,
    feature = 80,
    compressed,
    compressed_2 = 83
};

constexpr size_t pipe_header_size = 16;
constexpr size_t size_without_features = 72;
constexpr size_t batch_size = 4096;
/// A file without rounds can't be ordered piece by piece, but what is unpacked for it has to be let go of sometime.
constexpr size_t most_held_bytes = size_t{512} << 20;

/// The records of one file. Its compressed ones are one zstd stream, and the records inside that may span them.
struct Stream {
    Bytes rest;
    u64 newest = 0;
    ZstdContext zstd = make_zstd_context();
    std::string partial;
};

class PerfReader {
public:
    explicit PerfReader(const Source& source)
        : source_(source),
          tally_(profile_, source.options.detail),
          images_(header_, source.options.files, source.options.binary),
          kernel_(profile_, interner_, header_, source.options.files.roots) {
        // The first version's magic reads alike in both orders, but the header's size after it doesn't.
        const bool big = source.bytes.starts_with("PERFFILE") ? source.bytes.substr(8, 1) == Bytes("\0", 1)
                                                              : source.bytes.starts_with("2ELIFREP");
        header_.order = big ? std::endian::big : std::endian::little;
        decoder_ = events::Decoder(header_.order);
    }

    Profile read() {
        streams_.push_back({read_header()});
        teach_decoder();
        if (header_.has_parts) open_parts();
        note_damage_in([this] { read_streams(); });
        note_damage_in([this] { wait_for_batch(); });
        if (header_.events.empty()) fail("it is a perf.data that {}", fault_.empty() ? "describes no events" : fault_);
        note_damage_in([this] {
            release(~u64{0});
            wait_for_batch();
        });
        collector_->end_run(newest_);
        collector_->advise(profile_.warnings);
        for (const InputFile& part : parts_) part.require_unchanged();
        return finish();
    }

private:
    void note_damage_in(const std::function<void()>& step) {
        try {
            step();
        } catch (const Error& error) {
            fault_ = fmt::format("is damaged ({})", error.what());
        }
    }

    [[nodiscard]] ByteReader reader(Bytes bytes) const { return ByteReader(bytes, header_.order); }

    /// From an offset and a size.
    [[nodiscard]] Bytes section(ByteReader& in) const {
        ByteReader file(source_.bytes);
        file.skip(in.read<u64>());
        return file.take(in.read<u64>());
    }

    /// Returns the records.
    Bytes read_header() {
        ByteReader in = reader(source_.bytes.substr(8));
        u64 start = 0;
        u64 size = 0;
        std::array<u64, 4> features{};
        try {
            const u64 header_size = in.read<u64>();
            if (header_size == pipe_header_size) return in.rest();
            const u64 entry_size = in.read<u64>();
            for (ByteReader entries = reader(section(in)); !entries.empty();) {
                const Bytes own = entries.take(entry_size - 16);
                header_.add_event(own, section(entries));
            }
            start = in.read<u64>();
            size = in.read<u64>();
            in.skip(16);
            for (u64& word : features) word = header_size > size_without_features ? in.read<u64>() : 0;
            ByteReader(source_.bytes).skip(start);
        } catch (const Error& error) {
            fail("it is a perf.data whose header is damaged or cut short: {}", error.what());
        }
        const Bytes rest = source_.bytes.substr(start);
        // perf fills in the size last.
        if (size == 0 || size > rest.size()) {
            fault_ = size == 0 ? "was never finished by perf" : "is cut short";
            return rest;
        }
        read_features(features, reader(rest.substr(size)));
        return rest.substr(0, size);
    }

    void read_features(const std::array<u64, 4>& present, ByteReader table) {
        const char* end = table.rest().data();
        for (u64 number = 0; number < 64; ++number) {
            if ((present.front() >> number & 1) == 0) continue;
            Bytes content;
            try {
                content = section(table);
            } catch (const Error&) {
                fault_ = "is cut short after its samples";
                return;
            }
            header_.add_feature(number, content);
            end = std::max(end, content.data() + content.size());
        }
        // perf may leave a few bytes of padding.
        if (contains(source_.bytes.substr(static_cast<size_t>(end - source_.bytes.data()), 1024), "PERFILE2"))
            fault_ = "is followed by another perf.data, which must be a file of its own";
    }

    void open_parts() {
        const std::string folder = folder_of(source_.path);
        u64 expected = 0;
        for (const std::string& name :
             base_name(source_.path) == "data" ? list_folder(folder) : std::vector<std::string>()) {
            const auto number = name.starts_with("data.") ? parse_unsigned(name.substr(5)) : std::nullopt;
            if (!number) continue;
            expected = std::max(expected, *number + 1);
            streams_.push_back({parts_.emplace_back(fmt::format("{}/{}", folder, name)).bytes()});
        }
        if (parts_.empty())
            fail(
                "it is the head of a folder made by `perf record --threads`, whose samples are in data.0 and so on; "
                "name the whole folder");
        if (parts_.size() < expected) fault_ = "lacks some of its files data.N";
    }

    /// Always goes on with the file that is furthest behind, so that little has to be held to put them in order.
    void read_streams() {
        constexpr size_t piece = size_t{256} << 10;
        std::multimap<u64, Stream*> waiting;
        for (Stream& stream : streams_) waiting.emplace(0, &stream);
        // The order of records is known only within a ring.
        const bool each_is_one_ring = parts_.size() >= parse_unsigned(header_.fact("cpus")).value_or(~u64{0});
        for (size_t left_over = 0; !waiting.empty();) {
            stream_ = waiting.extract(waiting.begin()).mapped();
            const size_t before = stream_->rest.size();
            stream_->rest = read_records(stream_->rest, nullptr, piece);
            if (stream_->rest.size() < before) {
                waiting.emplace(stream_->newest, stream_);
                if (!header_.has_parts || !each_is_one_ring || order_.size() < 2 * left_over + batch_size) continue;
                release(waiting.begin()->first - std::min(waiting.begin()->first, millisecond));
                left_over = order_.size();
                continue;
            }
            // With 2>&1, perf's closing words follow the records.
            if ((before != 0 && !contains(stream_->rest.substr(0, 16), "[ perf ")) || !stream_->partial.empty())
                fault_ = "is cut short";
        }
    }

    /// Returns what is left after the last whole record, or after `enough` bytes. `owner` is null for a file's own
    /// bytes.
    Bytes read_records(Bytes bytes, const std::shared_ptr<const void>& owner, size_t enough = SIZE_MAX) {
        for (const size_t before = bytes.size();
             bytes.size() >= RecordHeader::bytes && before - bytes.size() < enough;) {
            const RecordHeader head = decoder_.header(bytes);
            if (head.size > bytes.size() || bytes.starts_with("[ perf ")) break;
            if (head.size < RecordHeader::bytes) fail("a record has no size");
            const Bytes record = bytes.substr(0, head.size);
            ByteReader body = reader(record.substr(RecordHeader::bytes));
            // These two are followed by data that their size leaves out.
            const u64 extra = head.type == tracing_data     ? body.read<u32>()
                              : head.type == hardware_trace ? body.read<u64>()
                                                            : 0;
            if (extra > bytes.size() - head.size) break;
            bytes.remove_prefix(head.size + extra);
            // Samples tend to be of one size, and each is a cache miss that the next would have to wait for.
            prefetch(bytes.substr(std::min(bytes.size(), size_t{4} * head.size), 64));
            if (head.type < attributes) {
                const u64 time = decoder_.time(record);
                if (time != ~u64{0}) stream_->newest = std::max(stream_->newest, time);
                newest_ = std::max(newest_, stream_->newest);
                order_.add({time != ~u64{0} ? time : 0, record, owner});
            } else if (head.type == compressed || head.type == compressed_2) {
                if (owner) fail("compressed records are nested");
                unpack(head.type == compressed ? body.rest() : body.take(body.read<u64>()));
            } else {
                read_own_record(head.type, record, body);
            }
            if (owner) continue;
            packed_ += head.size;
            if (stream_ == &streams_.front()) position_ = static_cast<size_t>(bytes.data() - source_.bytes.data());
        }
        return bytes;
    }

    void read_own_record(u32 type, Bytes record, ByteReader body) {
        constexpr u64 update_of_name = 2;
        if (type != finished_round) wait_for_batch();
        if (type == finished_round && !header_.has_parts) {
            // No later record is older than the newest of the round before.
            const u64 horizon = std::exchange(newest_of_last_round_, newest_);
            if (order_.size() >= batch_size) release(horizon);
        } else if (type == attributes) {
            if (collector_) fail("an event is described after the samples have begun");
            ByteReader size = body;
            size.skip(4);
            const Bytes own = body.take(size.read<u32>());
            header_.add_event(own, body.rest());
        } else if (type == feature) {
            const u64 number = body.read<u64>();
            header_.add_feature(number, body.rest());
        } else if (type == build_id_record) {
            header_.add_build_id(record);
        } else if (type == event_update && body.read<u64>() == update_of_name) {
            const u64 id = body.read<u64>();
            header_.rename_event(id, body.c_string());
        } else if (type == event_type) {
            const u64 config = body.read<u64>();
            for (PerfHeader::Attributes& known : header_.events) {
                if (known.type == PERF_TYPE_TRACEPOINT && known.config == config)
                    known.event.name = ByteReader(body.rest()).c_string();
            }
        } else if (type == hardware_trace) {
            profile_.warnings.add(
                "its hardware trace (Intel PT, CoreSight or SPE) is left out: only ordinary samples are read");
        }
        teach_decoder();
    }

    void teach_decoder() {
        for (; taught_ < header_.events.size(); ++taught_) {
            decoder_.add_event(header_.events[taught_].layout);
            for (const u64 id : header_.events[taught_].ids) decoder_.add_id(id, taught_);
        }
    }

    void unpack(Bytes packed) {
        constexpr size_t piece = size_t{1} << 20;
        ZSTD_inBuffer in{packed.data(), packed.size(), 0};
        for (bool full = true; full || in.pos < in.size;) {
            std::string& partial = stream_->partial;
            const size_t kept = partial.size();
            scratch_.resize(2 * piece);
            ZSTD_outBuffer out{scratch_.data(), scratch_.size(), 0};
            if (is_zstd_error(ZSTD_decompressStream(stream_->zstd.get(), &out, &in)))
                fail("its compressed data is not zstd's");
            full = out.pos == out.size;
            unpacked_ += out.pos;
            held_ += out.pos;
            if (!limits::plausible_inflation(packed_, unpacked_) || kept > limits::chunk_bytes)
                fail("it unpacks to far more than any real recording");
            const auto block = std::make_shared<const std::string>(std::move(partial.append(scratch_.data(), out.pos)));
            partial = read_records(*block, block);
            if (held_ > most_held_bytes || order_.size() > most_held_bytes / 64) release_early();
        }
    }

    /// Up to where every file has been read or, if that frees too little, all.
    void release_early() {
        u64 horizon = ~u64{0};
        for (const Stream& stream : streams_) {
            if (&stream != stream_ && !stream.rest.empty()) horizon = std::min(horizon, stream.newest);
        }
        const size_t before = order_.size();
        release(horizon);
        if (order_.size() > before / 2) release(~u64{0});
    }

    void warn_of_shared_counters() {
        // Every processor has that many.
        constexpr ptrdiff_t counters = 4;
        const auto wanted = std::count_if(header_.events.begin(), header_.events.end(), [](const auto& known) {
            return known.type != PERF_TYPE_SOFTWARE && known.type != PERF_TYPE_TRACEPOINT;
        });
        if (wanted > counters)
            profile_.warnings.add(fmt::format("its {} hardware events may have taken turns on the counters, which a "
                                              "perf.data doesn't tell, so their totals may be too low",
                                              wanted),
                                  "`kprof record` measures that, and scales them");
    }

    void start_collector() {
        const std::string architecture = header_.fact("architecture");
        collect::CollectorOptions options{.stacks = {.byte_order = header_.order}, .processor = header_.processor()};
        if (is_this_machine(header_, source_.options.files.roots)) options.places.perf_map_folder = "/tmp";
        if (!source_.options.files.search.symfs.empty())
            options.places.perf_map_folder = source_.options.files.search.symfs + "/tmp";
        std::vector<collect::EventUse> uses;
        for (const PerfHeader::Attributes& known : header_.events) {
            const bool has_copies = (known.layout.sample_type & PERF_SAMPLE_STACK_USER) != 0;
            if (known.longest_chain != 0) options.stacks.longest_chain = known.longest_chain;
            if (has_copies && options.processor == Processor::other)
                profile_.warnings.add(
                    fmt::format("stack copies from {} can't be unwound, so those stacks are cut", architecture));
            if ((known.layout.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0)
                profile_.warnings.add("LBR call stacks are not read, so user stacks have only their innermost frame");
            uses.push_back({.event = static_cast<EventId>(uses.size()),
                            .expects_user_frames = known.has_user_chain || has_copies,
                            .is_of_user_space = !known.event.kernel,
                            .is_of_kernel = !known.event.user,
                            .is_precise = known.is_precise});
            profile_.events.push_back(known.event);
        }
        warn_of_shared_counters();
        collector_.emplace(profile_, interner_, tally_, images_, kernel_, options).begin_run(0, decoder_, uses, 0);
    }

    /// Until then the collector has the profile and the header, on a thread of its own.
    void wait_for_batch() {
        if (collecting_.valid()) collecting_.get();
    }

    void release(u64 horizon) {
        if (header_.events.empty()) fail("its records come before any event is described");
        if (!collector_) start_collector();
        wait_for_batch();
        // Kept until the next time, since samples may still be waiting in the collector if it throws.
        previous_batch_ = std::exchange(batch_, order_.release(horizon));
        collecting_ = std::async(std::launch::async | std::launch::deferred, [this] {
            collector_->process(batch_);
            previous_batch_.clear();
            batch_.clear();
        });
        held_ = 0;
        source_.advanced(std::exchange(earlier_position_, std::exchange(released_position_, position_)));
        for (size_t i = 0; i < parts_.size(); ++i)
            parts_[i].release_before(parts_[i].bytes().size() - streams_[i + 1].rest.size());
    }

    Profile finish() {
        if (!fault_.empty() && collector_->counts().samples == 0)
            fail("it is a perf.data that {}, and has no sample that can be read", fault_);
        if (!fault_.empty())
            profile_.warnings.add(fmt::format("{} {}; only what could be read is shown", source_.name, fault_));
        profile_.complete = fault_.empty();
        profile_.has_times = newest_ != 0;
        for (size_t i = 0; i < profile_.events.size(); ++i) profile_.events[i].name = header_.events[i].event.name;
        profile_.origins.front().facts = header_.facts;
        if (!header_.kernel_build_id.empty())
            profile_.origins.front().facts["kernel_build_id"] = header_.kernel_build_id;
        images_.warn_of_unverified(profile_);
        return std::move(profile_);
    }

    const Source& source_;
    Profile profile_ = blank_profile("perf.data");
    Interner interner_{profile_};
    Tally tally_;
    PerfHeader header_;
    RecordedImages images_;
    RecordedKernel kernel_;
    std::optional<collect::Collector> collector_;
    events::Decoder decoder_;
    std::deque<InputFile> parts_;
    std::vector<Stream> streams_;
    Stream* stream_ = nullptr;
    size_t taught_ = 0;
    collect::TimeOrder order_;
    std::vector<collect::TimedRecord> batch_, previous_batch_;
    u64 newest_ = 0, newest_of_last_round_ = 0;
    /// Now, and at the last two releases: a batch has records from the round before its own.
    size_t position_ = 0, released_position_ = 0, earlier_position_ = 0;
    std::string scratch_;
    u64 packed_ = 0, unpacked_ = 0, held_ = 0;
    std::string fault_;
    /// Last, so that it ends first.
    std::future<void> collecting_;
};

}  // namespace

bool is_perf_data(Bytes bytes) {
    return bytes.starts_with("PERFILE2") || bytes.starts_with("2ELIFREP") || bytes.starts_with("PERFFILE");
}

Profile read_perf_data(const Source& source) { return PerfReader(source).read(); }

}  // namespace kprof::formats
