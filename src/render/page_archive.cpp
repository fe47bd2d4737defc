#include "render/page_archive.hpp"

#include <algorithm>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "base/compression.hpp"

namespace kprof::render {

/// The lowest bytes of all the values come first, then the next, and so on: those that are alike pack far better.
template <typename Stored, typename Value>
Json PageArchive::add_as(std::span<const Value> column) {
    using Bits = std::conditional_t<std::is_integral_v<Stored>, Stored, u64>;
    const size_t offset = columns_.size();
    columns_.resize(offset + sizeof(Stored) * column.size());
    for (size_t i = 0; i < column.size(); ++i) {
        const u64 bits = std::bit_cast<Bits>(static_cast<Stored>(column[i]));
        for (size_t byte = 0; byte < sizeof(Stored); ++byte)
            columns_[offset + byte * column.size() + i] = static_cast<char>(bits >> (8 * byte));
    }
    return {{"offset", offset}, {"length", column.size()}, {"width", sizeof(Stored)}};
}

Json PageArchive::add(std::span<const u32> column) {
    const bool are_small = std::all_of(column.begin(), column.end(), [](u32 value) { return value <= UINT8_MAX; });
    return are_small ? add_as<u8>(column) : add_as<u32>(column);
}

Json PageArchive::add(std::span<const double> column) {
    const auto is_word = [](double value) { return value >= 0 && value <= UINT32_MAX && value == std::floor(value); };
    if (!std::all_of(column.begin(), column.end(), is_word)) return add_as<double>(column);
    return add(std::vector<u32>(column.begin(), column.end()));
}

std::string PageArchive::pack(const Json& data) const {
    namespace iterators = boost::archive::iterators;
    using Base64 = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
    // The JSON is one line.
    const std::string packed = gzip(dump(data, -1) + columns_);
    return {Base64(packed.data()), Base64(packed.data() + packed.size())};
}

}  // namespace kprof::render
