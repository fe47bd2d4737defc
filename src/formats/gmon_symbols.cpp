#include "formats/gmon_symbols.hpp"

#include "base/input_file.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "binary/symbol_listing.hpp"

namespace kprof::formats {

GmonSymbols::GmonSymbols(const std::string& path, const GmonFile& gmon) {
    if (path.empty()) return;
    image_ = {.name = std::string(base_name(path)), .naming = Naming::full};
    if (const auto file = binary::ElfFile::open(path)) {
        binary_ = std::make_unique<binary::Binary>(file, nullptr);
        if (!binary_->has_full_symbols())
            fail("{} has been stripped of its symbols; name the unstripped program with --binary", path);
        image_.path = absolute_path(path);
        image_.kind = ImageKind::file;
        image_.build_id = file->build_id();
        image_.content_hash = image_.build_id.empty() ? file->content_hash() : "";
    } else {
        u64 end = 0;
        for (const GmonFile::Histogram& histogram : gmon.histograms) end = std::max(end, histogram.high);
        load_listing(path, end != 0 ? end : ~u64{0});
    }
    check(path, gmon);
}

void GmonSymbols::load_listing(const std::string& path, u64 end) {
    const InputFile file(path);
    std::string storage;
    listing_ = decode_text(file.bytes(), storage);
    std::vector<binary::SymbolTable::Candidate> candidates;
    size_t number = 0;
    for (std::string_view rest = listing_; !rest.empty();) {
        const std::string_view line = next_line(rest);
        const auto symbol = binary::ListedSymbol::parse(line);
        ++number;
        if (!symbol && !binary::ListedSymbol::may_skip(line))
            fail("{} is neither an ELF file nor an nm listing: line {} is not 'ADDRESS TYPE NAME'", path, number);
        if (symbol && symbol->is_code()) candidates.push_back(symbol->candidate(end));
    }
    if (candidates.empty()) fail("{} lists no functions", path);
    listed_ = {std::move(candidates), binary::SymbolTable::Rules::user};
}

std::optional<binary::Extent> GmonSymbols::find(u64 address) const {
    if (binary_) return binary_->function_at({address});
    const binary::Extent* listed = listed_.find(address);
    return listed != nullptr ? std::optional(*listed) : std::nullopt;
}

/// A gmon.out has no build-id, but each call that it counts is near the start of a function, where the counting is
/// done.
void GmonSymbols::check(const std::string& path, const GmonFile& gmon) const {
    constexpr u64 longest_prologue = 128;
    const auto fitting = std::count_if(gmon.arcs.begin(), gmon.arcs.end(), [this](const GmonFile::Arc& arc) {
        const auto function = find(arc.callee);
        return function && arc.callee - function->start <= longest_prologue;
    });
    bool fits = static_cast<size_t>(fitting) * 10 >= gmon.arcs.size() * 9;
    if (binary_ && binary_->file().is_relocatable()) {
        for (const GmonFile::Histogram& histogram : gmon.histograms)
            fits = fits && binary_->file().code_section_at({histogram.high - 2}) != nullptr;
    } else if (binary_ && gmon.histograms.size() == 1) {
        // glibc's histogram runs from the start of the file to the end of its code.
        const auto segments = binary_->file().segments();
        const GmonFile::Histogram& histogram = gmon.histograms.front();
        const bool is_glibcs =
            !segments.empty() && histogram.low == segments.front().address.value && gmon.layout == "GNU";
        fits = fits && std::any_of(segments.begin(), segments.end(), [&](const binary::Segment& segment) {
                   const u64 end = segment.address.value + segment.file_size;
                   const bool ends_with_code =
                       !binary_->file().code_section_at({histogram.high + 16}) && histogram.high <= end + 16;
                   return segment.executable && histogram.low < end && segment.address.value < histogram.high &&
                          (!is_glibcs || ends_with_code);
               });
    }
    if (!fits || (binary_ && binary_->file().word_size() != gmon.word_size)) {
        throw Error(fmt::format("{} is not the program that wrote it: the addresses don't fit its functions; name the "
                                "same build with --binary",
                                path),
                    Error::Kind::wrong_build);
    }
}

}  // namespace kprof::formats
