#include "render/listing.hpp"

#include <fmt/format.h>

#include <set>

#include "base/text.hpp"
#include "binary/demangle.hpp"

namespace kprof::render {
namespace {

using analysis::Amount;
using analysis::AnnotatedInstruction;
using analysis::Annotation;
using analysis::LineCost;
using analysis::SourceLine;

std::string describe(const SourceLine& line) {
    return fmt::format("{}:{}", line.first.empty() ? "??" : base_name(line.first), line.second);
}

/// Which of a sequence to show: what is near a hot one, and stretches too short to be worth folding.
std::vector<bool> visible(const std::vector<bool>& hot, size_t context, bool fold) {
    std::vector<bool> shown(hot.size(), true);
    if (!fold || std::find(hot.begin(), hot.end(), true) == hot.end()) return shown;
    for (size_t start = 0, end = 0; start < hot.size(); start = end + 1) {
        for (end = start; end < hot.size() && !hot[end];) ++end;
        if (end - start < 4 * context) continue;
        for (size_t i = start == 0 ? 0 : start + context; i < (end == hot.size() ? end : end - context); ++i)
            shown[i] = false;
    }
    return shown;
}

std::string source_text(const Annotated& annotated, ImageId image, const SourceLine& line) {
    const std::vector<std::string>& text = annotated.sources.text(image, line.first);
    return line.second >= 1 && line.second <= text.size() ? expand_tabs(text[line.second - 1]) : "";
}

std::string inlined_from(const std::vector<binary::SourcePlace>& places) {
    if (places.size() < 2) return "";
    return fmt::format("  [{}, inlined at {}]", binary::shorten(binary::demangle(places.front().function)),
                       describe({places.back().file, places.back().line}));
}

std::string describe_hosts(const Annotation& function, const analysis::FunctionNames& names) {
    if (function.first_python_line) return ", with the native code that it calls";
    if (function.hosts.empty()) return "";
    return ", inlined into " + (function.hosts.size() == 1
                                    ? names.brief(function.hosts.front())
                                    : count_of(static_cast<double>(function.hosts.size()), "function"));
}

}  // namespace

void add_instructions(Listing& out, const Annotated& annotated, const Annotation& function, bool fold) {
    std::vector<bool> hot;
    size_t digits = 0;
    for (const AnnotatedInstruction& instruction : function.instructions) {
        hot.push_back(instruction.amount.samples > 0);
        digits = std::max(digits, fmt::format("{:x}", instruction.address).size());
    }
    const std::vector<bool> shown = visible(hot, 5, fold);
    std::string last_heading;
    size_t skipped = 0;
    for (size_t i = 0; i <= shown.size(); ++i) {
        const bool resumes = i == shown.size() || shown[i] || !function.instructions[i].part.empty();
        if (resumes && skipped != 0) {
            out.add_gap(std::exchange(skipped, 0), "instruction");
            last_heading.clear();
        }
        if (i == shown.size()) break;
        const AnnotatedInstruction& instruction = function.instructions[i];
        if (!instruction.part.empty()) out.add({}, instruction.part + ':', Ink::bold);
        skipped += shown[i] ? 0U : 1U;
        if (!shown[i]) continue;
        if (annotated.request.source && !instruction.places.empty()) {
            const std::string heading =
                fmt::format("{}{}  {}", describe(instruction.line()), inlined_from(instruction.places),
                            trim(source_text(annotated, function.image, instruction.line())));
            if (std::exchange(last_heading, heading) != heading) out.add({}, heading, Ink::cyan);
        }
        out.add(instruction.amount,
                fmt::format("  {} {:{}x}:  {}{}", instruction.is_jump_target ? "→" : " ", instruction.address, digits,
                            instruction.text, instruction.patch.empty() ? "" : "  ; " + instruction.patch));
    }
}

void add_source(Listing& out, const Annotated& annotated, ImageId image, const std::string& file,
                const std::map<u32, LineCost>& amounts, std::pair<u32, u32> range, bool fold) {
    const size_t known = annotated.sources.text(image, file).size();
    std::vector<u32> numbers;
    for (u32 number = std::max(range.first, 1U); number <= std::min<size_t>(range.second, known); ++number)
        numbers.push_back(number);
    // Without the source, or beyond its end, the lines with samples still appear.
    for (const auto& [number, amount] : amounts) {
        if (number == 0 || number > known) numbers.push_back(number);
    }
    std::vector<bool> hot;
    hot.reserve(numbers.size());
    for (const u32 number : numbers) hot.push_back(amounts.contains(number));
    const std::vector<bool> shown = visible(hot, 4, fold);
    for (size_t i = 0, skipped = 0; i < numbers.size(); ++i) {
        skipped += shown[i] ? 0U : 1U;
        if (skipped != 0 && (shown[i] || i + 1 == numbers.size())) out.add_gap(std::exchange(skipped, 0), "line");
        if (shown[i])
            out.add_line(hot[i] ? amounts.at(numbers[i]) : LineCost(),
                         fmt::format("{:>5}  {}", numbers[i], source_text(annotated, image, {file, numbers[i]})));
    }
}

void add_function_source(Listing& out, const Annotated& annotated, const Annotation& function, bool fold) {
    struct File {
        std::map<u32, LineCost> lines;
        std::set<u32> with_code;
        bool is_own = false;
    };
    std::map<std::string, File> files;
    for (const auto& [line, cost] : function.lines) {
        File& file = files[line.first];
        file.lines[line.second] = cost;
        file.with_code.insert(line.second);
        if (function.first_python_line) file.with_code.insert(*function.first_python_line);
        file.is_own |= cost.is_own && !line.first.empty();
    }
    for (const AnnotatedInstruction& instruction : function.instructions) {
        for (const binary::SourcePlace& place : instruction.places) {
            if (files.contains(place.file)) files[place.file].with_code.insert(place.line);
        }
    }
    std::vector<std::pair<std::string, Amount>> order(function.files.begin(), function.files.end());
    const auto rank = [&files](const auto& entry) { return std::pair(files[entry.first].is_own, entry.second.weight); };
    std::stable_sort(order.begin(), order.end(), [&](const auto& a, const auto& b) { return rank(a) > rank(b); });
    for (const auto& [path, amount] : order) {
        const File& file = files[path];
        out.add({}, path.empty() ? "??" : path, Ink::cyan);
        add_source(out, annotated, function.image, path, file.lines,
                   {*file.with_code.begin(), *file.with_code.rbegin()}, fold);
    }
}

/// The function's own lines and the innermost ones, without the inlined calls between them.
void add_hottest_lines(Listing& out, const Annotated& annotated, const Annotation& function) {
    constexpr size_t most = 5;
    std::vector<std::pair<SourceLine, LineCost>> lines;
    for (const auto& [line, cost] : function.lines) {
        if (cost.is_own || cost.self.samples > 0)
            lines.emplace_back(line, cost.is_own ? cost : LineCost{cost.self, cost.self});
    }
    if (lines.empty() || lines.back().first.first.empty()) return;
    const auto rank = [](const auto& entry) { return std::pair(entry.second.total.weight, entry.second.is_own); };
    std::stable_sort(lines.begin(), lines.end(), [&](const auto& a, const auto& b) { return rank(a) > rank(b); });
    out.add({}, "Hottest lines", Ink::bold);
    for (const auto& [line, cost] : std::span(lines).first(std::min(most, lines.size())))
        out.add_line(cost, fmt::format("{}  {}", describe(line), trim(source_text(annotated, function.image, line))));
    out.add({}, "");
}

std::string Listing::Line::margin(double whole) const {
    const bool has_samples = cost.total.samples > 0;
    return fmt::format("{:>8} {:>7}{} ", has_samples ? format_count(cost.total.samples) : "",
                       has_samples ? format_percent(percent_of(whole)) : "", includes_inlined() ? '+' : ' ');
}

void Listing::add_gap(size_t count, std::string_view noun) {
    add({}, fmt::format("⋮ {} without samples", count_of(static_cast<double>(count), noun)), Ink::dim);
}

std::string describe_annotation(const Annotation& function, const analysis::Selection& selection) {
    return fmt::format("{} in {}{}: {}, {} of {}", function.brief, selection.profile().images[function.image].name,
                       describe_hosts(function, selection.names), count_of(function.total.samples, "sample"),
                       format_percent(selection.percent(function.total.weight)), selection.event().name);
}

}  // namespace kprof::render
