#include <fmt/format.h>

#include "base/text.hpp"
#include "render/annotation.hpp"
#include "render/heading.hpp"
#include "render/listing.hpp"

namespace kprof::render {
namespace {

using analysis::Annotation;
using analysis::LineCost;

constexpr const char* inlined_note =
    "A + marks a line that includes the code inlined there, which is shown on its own lines too.";

std::string listing_text(const Listing& listing, double whole, const Style& style) {
    std::string text;
    for (const Listing::Line& each : listing.lines) {
        const double percent = each.percent_of(whole);
        const std::string margin = each.margin(whole);
        const std::string line = margin + style.fit(each.content, margin.size());
        text += style.paint(line.substr(0, line.find_last_not_of(' ') + 1),
                            ink_for_share(percent) != Ink::plain ? ink_for_share(percent) : each.ink) +
                '\n';
    }
    return text;
}

bool has_inlined_code(const Listing& listing) {
    return std::any_of(listing.lines.begin(), listing.lines.end(), std::mem_fn(&Listing::Line::includes_inlined));
}

}  // namespace

std::string describe_coverage(const Annotated& annotated) {
    double shown = 0;
    for (const Annotation& function : annotated.functions) shown += function.total.weight;
    if (!annotated.request.symbol.empty() || shown >= annotated.selection.total.weight) return "";
    return fmt::format("These functions have {} of the samples; name another to see it.",
                       format_percent(annotated.selection.percent(shown)));
}

std::string narrowing_text(const Annotated& annotated, const Style& style) {
    std::string text;
    for (const std::string& line : describe_narrowing(annotated.selection)) text += style.wrap(line);
    return text.empty() ? "" : text + '\n';
}

std::string annotation_text(const Annotated& annotated, bool fold, const Style& style) {
    const analysis::Selection& selection = annotated.selection;
    std::string text = narrowing_text(annotated, style);
    bool has_inlined = false;
    for (const Annotation& function : annotated.functions) {
        text += style.wrap(describe_annotation(function, selection), Ink::bold);
        if (function.total.samples == 0)
            text += style.wrap(
                "None was taken in its own code. --hide puts the cost of what it calls on the lines that call it.");
        if (function.is_from_memory && annotated.request.instructions)
            text += style.wrap("The instructions are those that ran, from the kernel's memory.");
        Listing out;
        if (annotated.request.instructions && !function.first_python_line) {
            if (annotated.request.source) add_hottest_lines(out, annotated, function);
            add_instructions(out, annotated, function, fold);
        } else {
            add_function_source(out, annotated, function, fold);
        }
        text += '\n' + listing_text(out, function.total.weight, style) + '\n';
        has_inlined |= has_inlined_code(out);
    }
    return text + style.wrap(fmt::format("Percentages in the margin are of the function. {} {}",
                                         has_inlined ? inlined_note : "", describe_coverage(annotated)),
                             Ink::dim);
}

std::vector<std::pair<std::string, std::string>> annotated_files(const Annotated& annotated, const Style& style) {
    struct File {
        ImageId image = 0;
        std::string path;
        LineCost cost;
        std::map<u32, LineCost> lines;
        std::vector<std::pair<const Annotation*, LineCost>> functions;
    };
    std::map<std::string, File> files;
    // Two programs may each have a file of their own under one relative path.
    const auto file_of = [&](ImageId image, const std::string& path) -> File& {
        File& first = files.try_emplace(path, File{image, path}).first->second;
        if (first.image == image || annotated.sources.text(first.image, path) == annotated.sources.text(image, path))
            return first;
        return files.try_emplace(annotated.selection.profile().images[image].name + "/" + path, File{image, path})
            .first->second;
    };
    for (const Annotation& function : annotated.functions) {
        for (const auto& [path, amount] : function.files) {
            File& file = file_of(function.image, path);
            file.cost.total += amount;
            file.functions.push_back({&function, {.total = amount}});
        }
        for (const auto& [line, cost] : function.lines) {
            File& file = file_of(function.image, line.first);
            for (LineCost* sum : {&file.cost, &file.lines[line.second], &file.functions.back().second})
                sum->self += cost.self;
            file.lines[line.second].total += cost.total;
        }
    }
    std::vector<std::pair<std::string, std::string>> listings;
    for (const auto& [path, file] : files) {
        Listing out;
        out.add_line(file.cost, "Total for " + (path.empty() ? "code without source lines" : path), Ink::bold);
        for (const auto& [function, cost] : file.functions) out.add_line(cost, "  in " + function->brief);
        out.add({}, "");
        if (!path.empty()) add_source(out, annotated, file.image, file.path, file.lines, {1, UINT32_MAX}, false);
        listings.emplace_back(path, listing_text(out, annotated.selection.total.weight, style) +
                                        (has_inlined_code(out) ? '\n' + style.wrap(inlined_note, Ink::dim) : ""));
    }
    std::stable_sort(listings.begin(), listings.end(), [&](const auto& a, const auto& b) {
        return files.at(a.first).cost.total.weight > files.at(b.first).cost.total.weight;
    });
    return listings;
}

}  // namespace kprof::render
