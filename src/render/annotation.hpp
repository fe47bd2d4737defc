#pragma once

#include <string>
#include <vector>

#include "analysis/annotation.hpp"
#include "render/style.hpp"

namespace kprof::render {

/// Everything that the forms of `kprof annotate` draw on.
struct Annotated {
    const analysis::Selection& selection;
    const analysis::AnnotationRequest& request;
    const std::vector<analysis::Annotation>& functions;
    const symbolize::Sources& sources;
};

/// `fold` hides long stretches without samples.
std::string annotation_text(const Annotated& annotated, bool fold, const Style& style);
std::string annotation_json(const Annotated& annotated, const Diagnostics& warnings);

/// Each source file that has samples, whole, with its path; hottest first.
std::vector<std::pair<std::string, std::string>> annotated_files(const Annotated& annotated, const Style& style);

/// What the percentages are of, if that isn't the whole profile.
std::string narrowing_text(const Annotated& annotated, const Style& style);

/// How much of the selection the functions hold, if that isn't all of it.
std::string describe_coverage(const Annotated& annotated);

}  // namespace kprof::render
