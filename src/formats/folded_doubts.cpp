#include "formats/folded_doubts.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace kprof::formats {
namespace {

/// A count, an id, a date or a time.
bool is_numeric(std::string_view word) {
    return word.find_first_of("0123456789") != std::string_view::npos &&
           word.find_first_not_of("0123456789.,:/-+[]%") == std::string_view::npos;
}

}  // namespace

void FoldedDoubts::note(std::string_view line, std::string_view stack) {
    // The start of a file tells what it is.
    constexpr size_t most_lines = 10'000;
    if (lines_ == most_lines) return;
    ++lines_;
    const bool is_new = stacks_.insert(stack).second;
    // In prose a space follows a semicolon, and in a JVM's symbols a colon.
    const size_t semicolon = stack.find(';');
    if (semicolon != std::string_view::npos && !contains(" :", stack.substr(semicolon + 1, 1))) {
        ++with_callers_;
    } else {
        padded_ += line.starts_with(' ') || contains(trim(line), "  ") ? 1U : 0U;
        repeated_ += is_new ? 0U : 1U;
        const auto words = split(stack, ' ');
        numeric_ += std::any_of(words.begin(), words.end(), is_numeric) ? 1U : 0U;
    }

    const size_t space = stack.find_last_of(" \t");
    if (!parse_real(stack.substr(space + 1))) return;
    ++with_two_counts_;
    // A differential file has each stack once, and no count in the middle of one.
    const std::string_view stem = space == std::string_view::npos ? "" : stack.substr(0, space);
    const std::string_view caller = stack.substr(0, stack.rfind(';'));
    callers_.insert(caller.size() < stack.size() ? caller : "");
    has_numbered_names_ = has_numbered_names_ || (is_new && !stems_.insert(stem).second);
}

void FoldedDoubts::judge(const std::string& name, Diagnostics& warnings) const {
    const auto is_usual = [this](size_t count) { return 2 * count > lines_; };
    const bool lacks_callers = 10 * with_callers_ <= lines_;
    if (lacks_callers && is_usual(padded_) && lines_ > 1 && (is_usual(repeated_) || is_usual(numeric_)))
        fail(
            "its lines end in a number, but they are columns and not folded stacks; if `perf script` printed them, "
            "give its -F the fields ip and sym, or name the perf.data itself");

    const bool calls_on = std::any_of(stacks_.begin(), stacks_.end(),
                                      [this](std::string_view stack) { return callers_.contains(stack); });
    const bool has_two_counts = 10 * with_two_counts_ >= 9 * lines_ && !calls_on;
    if (has_two_counts && lines_ > 1 && !has_numbered_names_)
        fail(
            "its lines have two counts each, as for a differential flame graph; give `kprof diff` the two original "
            "files");
    if (has_two_counts) {
        warnings.add(
            fmt::format("{}: its lines end in two numbers, of which the first is taken to be part of a name", name),
            "if it is for a differential flame graph, give `kprof diff` the two original files");
    } else if (lacks_callers && (is_usual(repeated_) || 3 * numeric_ > lines_)) {
        warnings.add(
            fmt::format("{} may not be folded stacks: its lines have no callers, and the number that ends each is "
                        "taken for a count",
                        name));
    }
}

}  // namespace kprof::formats
