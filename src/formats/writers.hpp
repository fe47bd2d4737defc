#pragma once

#include <span>
#include <string>

#include "analysis/selection.hpp"
#include "base/output_stream.hpp"
#include "symbolize/image_files.hpp"

/// These add to `warnings` whatever the format can't hold.
namespace kprof::formats {

enum class Count { weight, samples };

/// One line for each distinct stack, sorted. A profile without commands has none at the start of its lines.
void write_folded(OutputStream& out, const analysis::Selection& selection, Count count);

/// Gzipped, with mappings, build-ids and names.
void write_pprof(OutputStream& out, const analysis::Selection& selection, Diagnostics& warnings);

/// GNU's layout, for the one image that has most of the samples.
void write_gmon(OutputStream& out, const analysis::Selection& selection, symbolize::ImageFiles& files,
                Diagnostics& warnings);

/// These three are for timeline viewers: each sample by itself, in time order. The selection must have been read so.
void write_perf_script(OutputStream& out, const analysis::Selection& selection, Diagnostics& warnings);
void write_firefox(OutputStream& out, const analysis::Selection& selection);
void write_speedscope(OutputStream& out, const analysis::Selection& selection);

/// A trace of the selections alone, which must share their tables.
void write_trace(OutputStream& out, std::span<const analysis::Selection> selections);

}  // namespace kprof::formats
