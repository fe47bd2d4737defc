#pragma once

#include <string_view>

#include "base/types.hpp"

/// The field numbers of pprof's profile.proto.
namespace kprof::formats::pprof {

enum class ProfileField : u32 {
    sample_type = 1,
    sample,
    mapping,
    location,
    function,
    string_table,
    drop_frames,
    keep_frames,
    time_nanos,
    duration_nanos,
    period_type,
    period,
    comment,
    default_sample_type
};
enum class ValueTypeField : u32 { type = 1, unit };
enum class SampleField : u32 { location_id = 1, value, label };
enum class LabelField : u32 { key = 1, text, number };
enum class MappingField : u32 { id = 1, start, limit, file_offset, filename, build_id, has_functions };
enum class LocationField : u32 { id = 1, mapping_id, address, line };
enum class LineField : u32 { function_id = 1, line };
enum class FunctionField : u32 { id = 1, name, system_name, filename, start_line };

/// A comment by which kprof knows its own files, since a trace has link addresses and not file offsets.
constexpr std::string_view link_address_comment = "kprof: an address minus its mapping's start is a link address";
/// Before that comment, this one goes on with the kind of the last sample type.
constexpr std::string_view kind_comment = "kprof: the kind of the event is ";
/// In such a file the comments after it are warnings, and this one says that the profile is incomplete.
constexpr std::string_view incomplete_comment = "the trace that this was made from is cut short or damaged";

}  // namespace kprof::formats::pprof
