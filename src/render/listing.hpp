#pragma once

#include "render/annotation.hpp"

namespace kprof::render {

/// Source or instructions as lines with their costs, for text or the screen to draw.
struct Listing {
    struct Line {
        analysis::LineCost cost;
        std::string content;
        /// For where it isn't hot.
        Ink ink = Ink::plain;

        [[nodiscard]] bool includes_inlined() const { return cost.total.samples > cost.self.samples; }
        [[nodiscard]] double percent_of(double whole) const { return whole > 0 ? 100 * cost.total.weight / whole : 0; }
        /// Its samples and share. A plus marks a figure that includes inlined code.
        [[nodiscard]] std::string margin(double whole) const;
    };

    std::vector<Line> lines;

    void add(const analysis::Amount& amount, std::string content, Ink ink = Ink::plain) {
        add_line({amount, amount}, std::move(content), ink);
    }
    void add_line(const analysis::LineCost& cost, std::string content, Ink ink = Ink::plain) {
        lines.push_back({cost, std::move(content), ink});
    }
    void add_gap(size_t count, std::string_view noun);
};

/// `fold` hides long stretches without samples.
void add_instructions(Listing& out, const Annotated& annotated, const analysis::Annotation& function, bool fold);
void add_function_source(Listing& out, const Annotated& annotated, const analysis::Annotation& function, bool fold);
void add_source(Listing& out, const Annotated& annotated, ImageId image, const std::string& file,
                const std::map<u32, analysis::LineCost>& amounts, std::pair<u32, u32> range, bool fold);
void add_hottest_lines(Listing& out, const Annotated& annotated, const analysis::Annotation& function);

/// Its name, image and share, for a heading.
std::string describe_annotation(const analysis::Annotation& function, const analysis::Selection& selection);

}  // namespace kprof::render
