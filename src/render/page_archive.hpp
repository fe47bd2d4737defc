#pragma once

#include <span>
#include <string>

#include "render/json.hpp"

namespace kprof::render {

/// A page's data: JSON, beside long columns of numbers that would be slow and large as text. page/archive.js reads it.
class PageArchive {
public:
    /// These return what stands for the column in the JSON.
    Json add(std::span<const u32> column);
    Json add(std::span<const double> column);

    /// As base64, in which no name can pass for markup.
    [[nodiscard]] std::string pack(const Json& data) const;

private:
    template <typename Stored, typename Value>
    Json add_as(std::span<const Value> column);

    std::string columns_;
};

}  // namespace kprof::render
