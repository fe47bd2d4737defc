#include <protozero/exception.hpp>
#include <protozero/pbf_reader.hpp>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "formats/pprof_pruning.hpp"
#include "formats/pprof_schema.hpp"
#include "formats/readers.hpp"
#include "kernel/modules.hpp"
#include "profile/interner.hpp"

namespace kprof::formats {
namespace {

using namespace pprof;  // NOLINT(google-build-using-namespace)
using protozero::pbf_wire_type;

/// A protobuf message, whose fields are looked up on demand. They may come in any order, packed or not.
template <typename Field>
class Message {
public:
    explicit Message(Bytes bytes) : bytes_(bytes) {}

    void each(Field field, const std::function<void(Bytes)>& visit) const {
        for (protozero::pbf_reader in(bytes_.data(), bytes_.size());
             in.next(static_cast<u32>(field), pbf_wire_type::length_delimited);) {
            const protozero::data_view view = in.get_view();
            visit({view.data(), view.size()});
        }
    }
    [[nodiscard]] std::vector<u64> numbers(Field field) const {
        std::vector<u64> values;
        for (protozero::pbf_reader in(bytes_.data(), bytes_.size()); in.next(static_cast<u32>(field));) {
            if (in.wire_type() == pbf_wire_type::varint) {
                values.push_back(in.get_uint64());
            } else if (in.wire_type() == pbf_wire_type::length_delimited) {
                for (const u64 value : in.get_packed_uint64()) {
                    if (values.size() > limits::stack_depth)
                        fail("a list is longer than the limit of {}", limits::stack_depth);
                    values.push_back(value);
                }
            } else {
                in.skip();
            }
        }
        return values;
    }
    [[nodiscard]] u64 number(Field field) const {
        u64 value = 0;
        for (protozero::pbf_reader in(bytes_.data(), bytes_.size());
             in.next(static_cast<u32>(field), pbf_wire_type::varint);)
            value = in.get_uint64();
        return value;
    }

private:
    Bytes bytes_;
};

template <typename Number>
Number narrowed(u64 value, std::string_view noun) {
    if (!std::in_range<Number>(static_cast<i64>(value))) fail("the {} {} is beyond 32 bits", noun, value);
    return static_cast<Number>(value);
}

class PprofReader {
public:
    explicit PprofReader(const Source& source) : top_(source.bytes), tally_(profile_, source.options.detail) {}

    Profile read() {
        top_.each(ProfileField::string_table, [this](Bytes text) {
            if (strings_.size() == limits::frames) fail("it has more strings than the limit of {}", limits::frames);
            strings_.push_back(text);
        });
        profile_.runs.front() = {top_.number(ProfileField::time_nanos), top_.number(ProfileField::duration_nanos)};
        read_events();
        read_comments();
        pruning_.emplace(profile_, text(top_.number(ProfileField::drop_frames)),
                         text(top_.number(ProfileField::keep_frames)));
        top_.each(ProfileField::mapping, [this](Bytes bytes) { read_mapping(Message<MappingField>(bytes)); });
        top_.each(ProfileField::function,
                  [this](Bytes bytes) { functions_[Message<FunctionField>(bytes).number(FunctionField::id)] = bytes; });
        top_.each(ProfileField::location, [this](Bytes bytes) {
            const u64 id = Message<LocationField>(bytes).number(LocationField::id);
            if (!locations_.try_emplace(id, Location{bytes}).second)
                fail("it defines location {} twice, as pprof profiles that were joined do; name each file by itself",
                     id);
        });
        top_.each(ProfileField::sample, [this](Bytes bytes) { read_sample(Message<SampleField>(bytes)); });
        return std::move(profile_);
    }

private:
    struct MappedRange {
        Image image;
        /// What to subtract from an address; nothing if addresses here can't be kept.
        std::optional<u64> bias;
        std::optional<ImageId> id;
    };
    struct Location {
        Bytes bytes;
        /// Innermost first, once it has been used.
        std::vector<FrameId> frames;
    };

    [[nodiscard]] std::string text(u64 index) const {
        if (index >= strings_.size()) fail("string {} is used but not defined", index);
        return std::string(limits::checked_name(strings_[index]));
    }

    void read_comments() {
        for (const u64 index : top_.numbers(ProfileField::comment)) {
            const std::string comment = text(index);
            if (is_own_) profile_.warnings.add(comment);
            profile_.complete &= comment != incomplete_comment;
            is_own_ |= comment == link_address_comment;
            for (const EventKind kind : {EventKind::waiting, EventKind::timed, EventKind::elapsed}) {
                if (comment == fmt::format("{}{}", kind_comment, name_of(kind))) profile_.events.back().kind = kind;
            }
        }
    }

    /// kprof names code that has no name after where it starts.
    FunctionId function_named(ImageId image, const std::string& name) {
        const auto start = is_own_ && name.starts_with("0x") ? parse_unsigned(name, 16) : std::nullopt;
        return interner_.function(image, start || name == unknown_name ? "" : name, start.value_or(no_address));
    }

    void read_events() {
        top_.each(ProfileField::sample_type, [this](Bytes bytes) {
            const Message<ValueTypeField> type(bytes);
            if (profile_.events.size() == limits::events)
                fail("it has more sample types than the limit of {}", limits::events);
            profile_.events.push_back(
                {text(type.number(ValueTypeField::type)), text(type.number(ValueTypeField::unit))});
        });
        if (profile_.events.empty()) fail("it has no sample types");
        const std::string wanted = text(top_.number(ProfileField::default_sample_type));
        const auto chosen = std::find_if(profile_.events.begin(), profile_.events.end(),
                                         [&](const Event& event) { return !wanted.empty() && event.name == wanted; });
        (chosen != profile_.events.end() ? *chosen : profile_.events.back()).preferred = true;
        period_ = top_.number(ProfileField::period);
        top_.each(ProfileField::period_type, [this](Bytes bytes) {
            if (text(Message<ValueTypeField>(bytes).number(ValueTypeField::type)) != "cpu") return;
            for (Event& event : profile_.events) event.period = event.is_time() ? period_ : 0;
        });
    }

    void read_mapping(const Message<MappingField>& mapping) {
        const std::string path = text(mapping.number(MappingField::filename));
        const std::string build_id = lower_case(text(mapping.number(MappingField::build_id)));
        MappedRange range{{.build_id = to_hex(from_hex(build_id)) == build_id ? build_id : ""}};
        Image& image = range.image;
        if (path.starts_with("[kernel.") || base_name(path).starts_with("vmlinux")) {
            image.name = kernel_image_name;
            image.space = Space::kernel;
        } else if (path.ends_with(".ko") || contains(path, ".ko.")) {
            image.name = kernel::module_image_name(path);
            image.space = Space::module;
        } else if (!path.empty()) {
            image.name = base_name(path);
            image.path = path;
            image.kind = path.starts_with("[JIT]") ? ImageKind::anonymous
                         : path == "[vdso]"        ? ImageKind::vdso
                         : path.starts_with('[')   ? ImageKind::other
                                                   : ImageKind::file;
            image.addressing = is_own_ ? Addressing::link : Addressing::file_offset;
            range.bias = mapping.number(MappingField::start) - mapping.number(MappingField::file_offset);
        }
        mappings_[mapping.number(MappingField::id)] = std::move(range);
    }

    /// kprof gives only such a function its first line.
    [[nodiscard]] bool is_own_python(const Message<LocationField>& location) const {
        bool has_start = false;
        location.each(LocationField::line, [&](Bytes line) {
            const auto known = functions_.find(Message<LineField>(line).number(LineField::function_id));
            has_start = known != functions_.end() &&
                        Message<FunctionField>(known->second).number(FunctionField::start_line) != 0;
        });
        return is_own_ && has_start;
    }

    const std::vector<FrameId>& frames_at(u64 id, bool is_leaf) {
        const auto found = locations_.find(id);
        if (found == locations_.end()) fail("location {} is used but not defined", id);
        std::vector<FrameId>& frames = found->second.frames;
        if (!frames.empty()) return frames;
        const Message<LocationField> location(found->second.bytes);
        MappedRange& range = mappings_[location.number(LocationField::mapping_id)];
        if (!range.id) {
            if (is_own_python(location)) range.image.kind = ImageKind::python;
            range.id = interner_.image(range.image);
        }
        const u64 runtime = location.number(LocationField::address);
        const u64 address = range.bias && runtime != 0 && (is_leaf || runtime != *range.bias || !is_own_)
                                ? runtime - *range.bias
                                : no_address;
        location.each(LocationField::line, [&](Bytes bytes) {
            const Message<LineField> line(bytes);
            const auto known = functions_.find(line.number(LineField::function_id));
            if (known == functions_.end() && line.number(LineField::function_id) != 0)
                fail("a function is used but not defined");
            if (frames.size() == limits::stack_depth)
                fail("a location has more lines than the limit of {}", limits::stack_depth);
            const Message<FunctionField> function(known != functions_.end() ? known->second : Bytes());
            // pprof shortens the readable names of C++, so the linker's tell more.
            const std::string linkers = text(function.number(FunctionField::system_name));
            const std::string readable = text(function.number(FunctionField::name));
            const std::string name =
                readable.empty() || linkers.starts_with("_Z") || linkers.starts_with("_R") ? linkers : readable;
            const u64 number = line.number(LineField::line);
            const FunctionId named =
                range.image.kind == ImageKind::python
                    ? interner_.function(*range.id, name, function.number(FunctionField::start_line))
                : name != "[cut]" ? function_named(*range.id, name)
                                  : cut_function;
            frames.push_back(
                name == "[cut]"
                    ? cut_frame
                    : interner_.frame({named, false, CutReason::unknown, address,
                                       interner_.source_file(text(function.number(FunctionField::filename))),
                                       // Java marks native methods with a negative line.
                                       static_cast<i64>(number) < 0 ? 0 : narrowed<u32>(number, "line")}));
            pruning_->introduce(profile_.frames[frames.back()].function, readable);
            if (*range.id != unknown_image && !name.empty()) profile_.images[*range.id].naming = Naming::exported;
        });
        for (size_t i = 0; i + 1 < frames.size(); ++i) {
            Frame inlined = profile_.frames[frames[i]];
            inlined.inlined = true;
            frames[i] = interner_.frame(inlined);
        }
        if (frames.empty())
            frames.push_back(interner_.frame({.function = interner_.function(*range.id, ""), .address = address}));
        return frames;
    }

    ThreadId thread_of(const Message<SampleField>& sample) {
        Thread thread;
        sample.each(SampleField::label, [&](Bytes bytes) {
            const Message<LabelField> label(bytes);
            const std::string key = text(label.number(LabelField::key));
            if (key == "comm" || key == "thread_name")
                thread.application = thread.comm = text(label.number(LabelField::text));
            if (key == "pid" || key == "tid")
                (key == "pid" ? thread.pid : thread.tid) = narrowed<i32>(label.number(LabelField::number), key);
        });
        return interner_.thread(thread);
    }

    void read_sample(const Message<SampleField>& sample) {
        const std::vector<u64> values = sample.numbers(SampleField::value);
        if (values.size() != profile_.events.size())
            fail("a sample has {} values for {} sample types", values.size(), profile_.events.size());
        std::vector<FrameId> frames;
        for (const u64 location : sample.numbers(SampleField::location_id)) {
            const std::vector<FrameId>& more = frames_at(location, frames.empty());
            if (frames.size() <= limits::stack_depth) frames.insert(frames.end(), more.begin(), more.end());
        }
        std::reverse(frames.begin(), frames.end());
        if (frames.size() <= limits::stack_depth) pruning_->apply(frames);
        const StackId stack = interner_.stack(frames);
        const ThreadId thread = thread_of(sample);
        // A value in another unit follows the count that it belongs to, if there is one.
        std::optional<double> count;
        for (EventId event = 0; event < values.size(); ++event) {
            const auto value = static_cast<double>(static_cast<i64>(values[event]));
            if (std::abs(value) > 0x1p53) profile_.warnings.add("its values beyond 2**53 are rounded to 16 digits");
            const std::string& unit = profile_.events[event].unit;
            if ((unit == "count" && !(count && is_own_)) || unit.empty()) count = std::abs(value);
            const double periods = std::abs(value) / static_cast<double>(std::max<u64>(period_, 1));
            const double by_period =
                unit == "nanoseconds" && period_ > 1 && periods == std::floor(periods) ? periods : 1;
            if (value != 0)
                tally_.add({.event = event,
                            .thread = thread,
                            .stack = stack,
                            .count = count.value_or(by_period),
                            .weight = value});
        }
    }

    Message<ProfileField> top_;
    Profile profile_ = blank_profile("pprof");
    Interner interner_{profile_};
    Tally tally_;
    std::optional<Pruning> pruning_;
    std::vector<Bytes> strings_;
    std::unordered_map<u64, MappedRange> mappings_;
    std::unordered_map<u64, Bytes> functions_;
    std::unordered_map<u64, Location> locations_;
    u64 period_ = 0;
    /// kprof wrote it, so it has link addresses.
    bool is_own_ = false;
};

}  // namespace

bool is_pprof(Bytes bytes) {
    // Its table of strings starts with an empty one, which takes a NUL that text never has.
    bool has_table = false;
    try {
        for (protozero::pbf_reader in(bytes.data(), bytes.size());
             !has_table && in.next(static_cast<u32>(ProfileField::string_table), pbf_wire_type::length_delimited);) {
            if (!in.get_view().empty()) return false;
            has_table = true;
        }
    } catch (const protozero::exception&) {
        return false;
    }
    return has_table && !has_utf16_mark(bytes);
}

Profile read_pprof(const Source& source) {
    try {
        return PprofReader(source).read();
    } catch (const protozero::exception&) {
        fail("it is a pprof profile that is damaged or cut short");
    }
}

}  // namespace kprof::formats
