#pragma once

#include <span>

#include "analysis/selection.hpp"

/// What the formats for timeline viewers share.
namespace kprof::formats {

using Samples = std::span<const Sample* const>;

/// Throws if they have no times.
std::vector<const Sample*> in_time_order(const analysis::Selection& selection, std::string_view format);

/// The samples of each thread in time order, the heaviest thread first. A thread is one under all its names.
class ThreadOrder {
public:
    explicit ThreadOrder(const analysis::Selection& selection);

    struct Part {
        /// Under the name that has most of its weight.
        const Thread* thread = nullptr;
        Samples samples;
        double weight = 0;
    };
    [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }

private:
    std::vector<const Sample*> samples_;
    std::vector<Part> parts_;
};

void require_times(const analysis::Selection& selection, std::string_view format);

std::string title_for_viewers(const analysis::Selection& selection);

/// In quotes, and nothing but ASCII.
std::string json_string(const std::string& text);

}  // namespace kprof::formats
