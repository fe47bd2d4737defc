#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "formats/folded_doubts.hpp"
#include "formats/readers.hpp"
#include "profile/interner.hpp"

namespace kprof::formats {
namespace {

constexpr const char* not_a_profile =
    "it is not a kprof trace, perf.data, perf script text, pprof, gmon.out or folded stacks";

struct Line {
    std::string_view stack;
    double count = 0;
};

std::optional<Line> parse_line(std::string_view text) {
    const size_t space = text.find_last_of(" \t");
    const auto count = parse_real(text.substr(space + 1));
    if (!count || *count < 0) return std::nullopt;
    return Line{space == std::string_view::npos ? "" : trim(text.substr(0, space)), *count};
}

class FoldedReader {
public:
    explicit FoldedReader(const Source& source) : source_(source), tally_(profile_, source.options.detail) {
        profile_.events.push_back({"samples", "count"});
    }

    Profile read() {
        std::string storage;
        const std::string_view text = decode_text(source_.bytes, storage);
        if (contains(text.substr(0, 4096), {"\0", 1}))
            fail("{}; text must be UTF-8, or UTF-16 with a byte-order mark", not_a_profile);
        if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) fail("it holds only blank lines");
        // Of its marks, stackcollapse-perf uses only that for inlining, and for native code.
        is_from_jvm_ =
            contains(text, "_[i]") && (contains(text, "_[j]") || contains(text, "_[0]") || contains(text, "_[1]"));
        for (std::string_view rest = text; !rest.empty();) {
            read_line(next_line(rest));
            if (number_ % 65536 == 0) source_.advanced(std::min(source_.bytes.size(), text.size() - rest.size()));
        }
        if (good_ == without_stack_ || bad_count_ > good_) refuse();
        doubts_.judge(source_.name, profile_.warnings);
        if (bad_count_ != 0) {
            profile_.complete = false;
            profile_.warnings.add(fmt::format(
                "{}: left out line{} {}{}, which {} not 'FRAME;FRAME COUNT'", source_.name, bad_count_ > 1 ? "s" : "",
                join(bad_, ", "), bad_count_ > bad_.size() ? fmt::format(" and {} more", bad_count_ - bad_.size()) : "",
                bad_count_ > 1 ? "are" : "is"));
        }
        return std::move(profile_);
    }

private:
    [[noreturn]] void refuse() const {
        fail("{}: {}", not_a_profile,
             bad_.empty() ? "it has no stack lines" : fmt::format("line {} is not 'FRAME;FRAME COUNT'", bad_.front()));
    }

    void read_line(std::string_view whole) {
        constexpr size_t most_listed = 20;
        constexpr size_t hopeless = 1000;
        ++number_;
        // Files that were joined have a byte-order mark at each seam.
        const std::string_view text = trim(whole.substr(whole.starts_with("\xef\xbb\xbf") ? 3 : 0));
        if (text.empty() || text == "#" || text.starts_with("# ") || (text.starts_with('#') && !contains(text, ";")))
            return;
        const auto line = parse_line(text);
        // A sample without a stack is a space and its count.
        if (!line || (line->stack.empty() && !whole.starts_with(' '))) {
            if (++bad_count_ <= most_listed) bad_.push_back(std::to_string(number_));
            if (bad_count_ > good_ + hopeless) refuse();
            return;
        }
        ++good_;
        if (line->count >= limits::amount) fail("the count in line {} is beyond the limit of 2**100", number_);
        if (line->count >= 0x1p53) profile_.warnings.add("its counts beyond 2**53 are rounded to 16 digits");
        without_stack_ += line->stack.empty() ? 1U : 0U;
        if (!line->stack.empty()) doubts_.note(whole, line->stack);
        frames_.clear();
        for (std::string_view rest = line->stack; !rest.empty() && frames_.size() <= limits::stack_depth;) {
            const std::string_view label = rest.substr(0, rest.find(';'));
            rest.remove_prefix(std::min(label.size() + 1, rest.size()));
            frames_.push_back(frame_for(trim(label)));
        }
        if (line->count > 0)
            tally_.add({.stack = interner_.stack(frames_), .count = line->count, .weight = line->count});
    }

    FrameId frame_for(std::string_view label) {
        const auto [known, is_new] = known_.try_emplace(label, cut_frame);
        if (!is_new || label == "[cut]") return known->second;
        // Kernel; compiled, interpreted, and compiled at the first tier; inlined.
        const char mark = label.size() > 4 && label.ends_with(']') && label.substr(label.size() - 4, 2) == "_["
                              ? label[label.size() - 2]
                              : ' ';
        const bool is_generated = contains("j01", {&mark, 1}) || (mark == 'i' && is_from_jvm_);
        const ImageId image = mark == 'k'
                                  ? interner_.image({.name = std::string(kernel_image_name), .space = Space::kernel})
                              : is_generated ? interner_.image({.name = "[JIT]", .kind = ImageKind::anonymous})
                                             : unknown_image;
        label.remove_suffix(contains("kj01i", {&mark, 1}) ? 4 : 0);
        const FunctionId function = interner_.function(image, label == unknown_name ? "" : limits::checked_name(label));
        return known->second = interner_.frame({.function = function, .inlined = mark == 'i'});
    }

    const Source& source_;
    Profile profile_ = blank_profile("folded stacks");
    Interner interner_{profile_};
    Tally tally_;
    std::unordered_map<std::string_view, FrameId> known_;
    std::vector<FrameId> frames_;
    std::vector<std::string> bad_;
    size_t number_ = 0, good_ = 0, bad_count_ = 0, without_stack_ = 0;
    FoldedDoubts doubts_;
    bool is_from_jvm_ = false;
};

}  // namespace

Profile read_folded(const Source& source) { return FoldedReader(source).read(); }

}  // namespace kprof::formats
