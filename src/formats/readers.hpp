#pragma once

#include <optional>

#include "formats/load.hpp"

/// The foreign formats. Their readers throw for what they can't read.
namespace kprof::formats {

bool is_perf_data(Bytes bytes);
Profile read_perf_data(const Source& source);

bool is_pprof(Bytes bytes);
Profile read_pprof(const Source& source);

/// gperftools' binary CPU profile, which pprof also reads.
bool is_gperftools(Bytes bytes);
Profile read_gperftools(const Source& source);

/// Nothing if it is something else: the oldest layout can be told only by reading it.
std::optional<Profile> read_gmon(const Source& source);

bool is_perf_script(Bytes bytes);
Profile read_perf_script(const Source& source);

/// It has no mark to be told by, so it is tried last.
Profile read_folded(const Source& source);

/// A profile of one run that has no times, for a reader to fill.
inline Profile blank_profile(std::string format) {
    return {.runs = {Run{}}, .origins = {{.format = std::move(format)}}, .has_times = false};
}

}  // namespace kprof::formats
