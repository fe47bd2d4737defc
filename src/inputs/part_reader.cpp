#include "inputs/part_reader.hpp"

#include "base/text.hpp"
#include "parts/names.hpp"

namespace kprof::inputs {

bool names_a_part(const std::string& path) {
    return parts::is_part(base_name(path)) || parts::is_open_part(base_name(path));
}

std::optional<Profile> PartReader::read(const std::string& path, const formats::LoadOptions& options) {
    try {
        Reporter silent;
        Profile part = formats::load(path, path, options, silent);
        ++parts_;
        const Diagnostics warnings = std::exchange(part.warnings, {});
        for (const Diagnostic& warning : warnings.all()) keep_back(warning, path);
        return part;
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::failure) throw;
        if (unreadable_++ == 0) first_failure_ = error.what();
        return std::nullopt;
    }
}

void PartReader::keep_back(const Diagnostic& warning, const std::string& path) {
    std::string kind = warning.sentence();
    std::erase_if(kind, [](char c) { return contains("0123456789.,", std::string_view(&c, 1)); });
    Warning& known = warnings_.try_emplace(kind, Warning{warning, std::string(base_name(path))}).first->second;
    ++known.parts;
    known.varies |= known.first != warning;
}

void PartReader::finish(Profile& whole) const {
    if (parts_ == 0 && unreadable_ != 0) throw Error(first_failure_);
    if (unreadable_ != 0)
        whole.warnings.add(fmt::format("{} left out, {}: {}", count_of(static_cast<double>(unreadable_), "part"),
                                       unreadable_ == 1 ? "with this cause" : "the first with this cause",
                                       first_failure_));
    for (const auto& [kind, warning] : warnings_) {
        // A part's figures would pass for those of the whole.
        const std::string where = warning.parts == parts_ && !warning.varies ? ""
                                  : warning.parts == 1
                                      ? fmt::format("in {}, ", warning.part)
                                      : fmt::format("in {} and {} more like it, ", warning.part, warning.parts - 1);
        whole.warnings.add(where + warning.first.cause, warning.first.remedy);
    }
}

}  // namespace kprof::inputs
