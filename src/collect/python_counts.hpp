#pragma once

#include <array>
#include <numeric>

#include "base/types.hpp"

namespace kprof::collect {

/// Whether a sample has its Python frames, and after the first two why not.
enum class PythonOutcome : u8 { not_in_python, named, refused, unsupported, other_event, early, torn };

class PythonCounts {
public:
    void add(PythonOutcome outcome) { ++counts_[static_cast<size_t>(outcome)]; }
    [[nodiscard]] u64 operator[](PythonOutcome outcome) const { return counts_[static_cast<size_t>(outcome)]; }
    [[nodiscard]] u64 unnamed() const {
        return std::accumulate(counts_.begin() + static_cast<size_t>(PythonOutcome::refused), counts_.end(), u64{0});
    }

private:
    std::array<u64, static_cast<size_t>(PythonOutcome::torn) + 1> counts_{};
};

}  // namespace kprof::collect
