#pragma once

#include <memory>
#include <string>

#include "binary/binary.hpp"
#include "formats/gmon_file.hpp"
#include "profile/code.hpp"

namespace kprof::formats {

/// The functions of the program that a gmon.out belongs to, from its ELF file or an `nm` listing.
class GmonSymbols {
public:
    /// `path` may be empty, for no names. Throws an error of kind `wrong_build` if the addresses don't fit the file.
    GmonSymbols(const std::string& path, const GmonFile& gmon);

    [[nodiscard]] const Image& image() const { return image_; }
    [[nodiscard]] std::optional<binary::Extent> find(u64 address) const;

private:
    void load_listing(const std::string& path, u64 end);
    void check(const std::string& path, const GmonFile& gmon) const;

    Image image_;
    std::unique_ptr<binary::Binary> binary_;
    std::string listing_;
    binary::SymbolTable listed_;
};

}  // namespace kprof::formats
