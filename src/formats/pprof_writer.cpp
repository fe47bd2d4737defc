#include <cmath>
#include <protozero/pbf_builder.hpp>
#include <set>

#include "base/compression.hpp"
#include "base/hash_map.hpp"
#include "binary/demangle.hpp"
#include "formats/pprof_schema.hpp"
#include "formats/writers.hpp"

namespace kprof::formats {
namespace {

using namespace pprof;  // NOLINT(google-build-using-namespace)
using protozero::pbf_builder;

/// Each image is given a range of its own, this large.
constexpr unsigned mapping_bits = 40;
constexpr const char* count_type = "samples";

i64 whole_number(double value) {
    if (std::abs(value) >= 0x1p63) fail("{:.0f} is too large for pprof, whose values have 64 bits", value);
    return std::llround(value);
}

class PprofWriter {
public:
    PprofWriter(const analysis::Selection& selection, Diagnostics& warnings)
        : selection_(selection), profile_(selection.profile()), warnings_(warnings) {
        text("");
    }

    std::string write() {
        const Event& event = selection_.event();
        // The counts get a type of their own, unless that would give two types one name.
        const bool counts_only = event.name == count_type;
        if (!counts_only) add_type(ProfileField::sample_type, count_type, "count");
        add_type(ProfileField::sample_type, event.name, event.unit);
        const bool is_timer = event.is_time() && (event.frequency != 0 || event.period != 0);
        add_type(ProfileField::period_type, is_timer ? "cpu" : event.name, event.unit);
        top_.add_int64(ProfileField::period,
                       event.samples > 0 ? whole_number(std::abs(event.weight) / event.samples) : 1);
        u64 duration = 0;
        for (const Run& run : profile_.runs) duration += run.duration;
        top_.add_uint64(ProfileField::time_nanos, profile_.runs.empty() ? 0 : profile_.runs.front().unix_start);
        top_.add_uint64(ProfileField::duration_nanos, duration);
        // pprof adds them up in 64 bits too.
        whole_number(std::max(selection_.total.samples, selection_.size()));
        for (const Sample* sample : selection_.samples) add_sample(*sample, counts_only);
        add_mappings();
        if (event.is_measured())
            top_.add_uint64(ProfileField::comment, text(fmt::format("{}{}", kind_comment, name_of(event.kind))));
        top_.add_uint64(ProfileField::comment, text(std::string(link_address_comment)));
        Diagnostics caveats = profile_.caveats();
        caveats.add(selection_.omissions());
        caveats.add(warnings_);
        for (const std::string& caveat : caveats.sentences()) top_.add_uint64(ProfileField::comment, text(caveat));
        if (!profile_.complete) top_.add_uint64(ProfileField::comment, text(std::string(incomplete_comment)));
        if (profile_.runs.size() > 1)
            top_.add_uint64(ProfileField::comment,
                            text(fmt::format("this is the sum of {} runs", profile_.runs.size())));
        return gzip(bytes_ + string_table_);
    }

private:
    u64 text(const std::string& value) {
        const auto [entry, is_new] = strings_.try_emplace(value, strings_.size());
        if (is_new) pbf_builder<ProfileField>(string_table_).add_string(ProfileField::string_table, value);
        return entry->second;
    }

    /// pbf_builder would leave out a nested message that is empty, and allows only one to be open.
    template <typename Field, typename Parent, typename ParentField>
    static void add_message(Parent& parent, ParentField field, std::initializer_list<std::pair<Field, u64>> numbers,
                            std::string rest = "") {
        pbf_builder<Field> message(rest);
        for (const auto& [number, value] : numbers) message.add_uint64(number, value);
        parent.add_message(field, rest);
    }

    void add_type(ProfileField field, const std::string& name, const std::string& unit) {
        add_message<ValueTypeField>(top_, field,
                                    {{ValueTypeField::type, text(name)}, {ValueTypeField::unit, text(unit)}});
    }

    u64 function_id(const Frame& frame) {
        const auto [entry, is_new] = functions_.try_emplace(pack(frame.function, frame.file), functions_.size() + 1);
        const Function& function = profile_.functions[frame.function];
        if (!is_new) return entry->second;
        const std::string name = !function.name.empty()         ? function.name
                                 : function.start != no_address ? fmt::format("{:#x}", function.start)
                                                                : std::string(unknown_name);
        // pprof takes a name that equals its system name for a mangled one, and drops whatever is in brackets.
        const bool is_python = profile_.images[function.image].kind == ImageKind::python;
        const std::string shown = is_python ? name : binary::demangle(name);
        const bool would_be_cut = shown == name && name.find_first_of("(<") != std::string::npos;
        add_message<FunctionField>(top_, ProfileField::function,
                                   {{FunctionField::id, entry->second},
                                    {FunctionField::name, text(shown)},
                                    {FunctionField::system_name, text(would_be_cut ? "" : name)},
                                    {FunctionField::filename, text(profile_.source_files[frame.file])},
                                    {FunctionField::start_line, is_python ? function.start : 0}});
        return entry->second;
    }

    /// A frame with those that were inlined into it, innermost first.
    u64 location_id(const std::vector<FrameId>& frames) {
        const auto [entry, is_new] = locations_.try_emplace(frames, locations_.size() + 1);
        if (!is_new) return entry->second;
        std::string lines;
        pbf_builder<LocationField> builder(lines);
        for (const FrameId id : frames)
            add_message<LineField>(builder, LocationField::line,
                                   {{LineField::function_id, function_id(profile_.frames[id])},
                                    {LineField::line, profile_.frames[id].line}});
        const ImageId image = profile_.function_of(frames.back()).image;
        const u64 address = profile_.frames[frames.back()].address;
        const bool keeps_address =
            address >> mapping_bits == 0 && profile_.images[image].addressing != Addressing::file_offset;
        if (image != unknown_image) used_images_.insert(image);
        add_message<LocationField>(
            top_, ProfileField::location,
            {{LocationField::id, entry->second},
             {LocationField::mapping_id, image},
             {LocationField::address, keeps_address ? (u64{image} << mapping_bits) + address : 0}},
            lines);
        return entry->second;
    }

    void add_sample(const Sample& sample, bool counts_only) {
        std::vector<u64> locations;
        std::vector<FrameId> group;
        for (StackId stack = sample.stack; stack != empty_stack; stack = profile_.stacks[stack].caller) {
            group.push_back(profile_.leaf(stack));
            if (!profile_.frames[group.back()].inlined || profile_.stacks[stack].caller == empty_stack)
                locations.push_back(location_id(std::exchange(group, {})));
        }
        if (sample.weight != std::round(sample.weight))
            warnings_.add("pprof holds whole numbers only, so fractional weights were rounded");
        const std::array<i64, 2> values{whole_number(sample.count), whole_number(sample.weight)};
        std::string bytes;
        pbf_builder<SampleField> message(bytes);
        message.add_packed_uint64(SampleField::location_id, locations.begin(), locations.end());
        message.add_packed_int64(SampleField::value, values.begin() + (counts_only ? 1 : 0), values.end());
        const Thread& thread = profile_.threads[sample.thread];
        if (!thread.comm.empty())
            add_message<LabelField>(message, SampleField::label,
                                    {{LabelField::key, text("comm")}, {LabelField::text, text(thread.comm)}});
        for (const auto& [key, number] : {std::pair("pid", thread.pid), {"tid", thread.tid}}) {
            if (number >= 0)
                add_message<LabelField>(message, SampleField::label,
                                        {{LabelField::key, text(key)}, {LabelField::number, static_cast<u64>(number)}});
        }
        top_.add_message(ProfileField::sample, bytes);
    }

    void add_mappings() {
        // pprof takes the first mapping for the program.
        std::vector<ImageId> order(used_images_.begin(), used_images_.end());
        std::stable_partition(order.begin(), order.end(), [this](ImageId id) {
            return profile_.images[id].kind == ImageKind::file && !is_library(profile_.images[id].file_name());
        });
        for (const u64 id : order) {
            const Image& image = profile_.images[id];
            const std::string& name = image.name == kernel_image_name                    ? "[kernel.kallsyms]"
                                      : image.path.empty() || image.space != Space::user ? image.name
                                                                                         : image.path;
            add_message<MappingField>(top_, ProfileField::mapping,
                                      {{MappingField::id, id},
                                       {MappingField::start, id << mapping_bits},
                                       {MappingField::limit, (id + 1) << mapping_bits},
                                       {MappingField::filename, text(name)},
                                       {MappingField::build_id, text(image.build_id)},
                                       {MappingField::has_functions, 1}});
        }
    }

    const analysis::Selection& selection_;
    const Profile& profile_;
    Diagnostics& warnings_;
    std::string bytes_;
    std::string string_table_;
    pbf_builder<ProfileField> top_{bytes_};
    std::unordered_map<std::string, u64> strings_;
    WordMap<u64> functions_;
    std::map<std::vector<FrameId>, u64> locations_;
    std::set<ImageId> used_images_;
};

}  // namespace

void write_pprof(OutputStream& out, const analysis::Selection& selection, Diagnostics& warnings) {
    out << PprofWriter(selection, warnings).write();
}

}  // namespace kprof::formats
