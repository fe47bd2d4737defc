#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/tree.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "render/escape.hpp"
#include "render/flame.hpp"
#include "render/heading.hpp"
#include "render/page.hpp"
#include "render/style.hpp"

namespace kprof::render {
namespace {

using analysis::Selection;
using analysis::TreeNode;

// In pixels.
constexpr double picture_width = 1200;
constexpr double margin = 16;
constexpr double graph_width = picture_width - 2 * margin;
constexpr double row_height = 17;
constexpr double line_height = 18;
constexpr double column_width = 7.25;
constexpr double narrowest = 1;
constexpr double narrowest_with_label = 28;

constexpr u32 usual_rows = 32;
constexpr u32 most_rows = 200;
constexpr u32 shades = 3;

// The picture brings its own background, because the page around it need not follow the reader's colour scheme.
constexpr std::string_view style_sheet = R"(<style>
text{font:12px ui-monospace,SFMono-Regular,Menlo,Consolas,"DejaVu Sans Mono",monospace;fill:#1f2328}
g text{pointer-events:none}
.title{font-size:15px;font-weight:600}.note{fill:#59636e}.warning{fill:#8a5a00}.paper{fill:#fff;stroke:#d1d9e0}
.user{fill:#f7b267}.python{fill:#f0e26b}.kernel{fill:#8dbdf0}.module{fill:#8fd3a5}.unknown{fill:#c9ced4}
.group{fill:#d5dbe8}.shade1{fill-opacity:.84}.shade2{fill-opacity:.68}
@media (prefers-color-scheme:dark){
text{fill:#f0f3f6}.note{fill:#9ba4ae}.warning{fill:#e3b341}.paper{fill:#0d1117;stroke:#3d444d}
.user{fill:#a8581c}.python{fill:#77700f}.kernel{fill:#2c68b0}.module{fill:#27784a}.unknown{fill:#555d68}
.group{fill:#3a4356}
}
</style>
)";

struct Node : TreeNode {
    /// Set where it stands for a context rather than a function.
    std::optional<Context> context;
};
using Tree = std::vector<Node>;

/// Without the frames that are too narrow.
Tree tree_by_context(const Selection& selection) {
    std::map<Context, std::vector<const Sample*>> samples;
    for (const Sample* sample : selection.samples) samples[sample->context].push_back(sample);
    Tree tree;
    for (const auto& [context, own] : samples) {
        if (context != Context::task) {
            Node& base = tree.emplace_back(Node{{}, context});
            for (const Sample* sample : own) base.total.add(*sample);
        }
        const double least = selection.total.weight * narrowest / graph_width;
        for (TreeNode node : analysis::CallTree(selection.names, own, analysis::Recursion::keep, least).nodes()) {
            node.depth += context != Context::task ? 1 : 0;
            tree.push_back({node});
        }
    }
    return tree;
}

struct Box {
    const Node* node = nullptr;
    double left = 0;
    double width = 0;
};

struct Layout {
    std::vector<Box> boxes;
    u32 rows = 0;
    /// The weight of the samples whose innermost frames aren't drawn.
    double too_narrow = 0;
    double too_deep = 0;
};

/// Thin spires would make most of the picture blank, so it ends soon after the last frame that can be read.
u32 row_limit(const Tree& tree, double whole) {
    u32 rows = usual_rows;
    for (const TreeNode& node : tree) {
        if (graph_width * node.total.weight / whole >= narrowest_with_label) rows = std::max(rows, node.depth + 3);
    }
    return std::min(rows, most_rows);
}

Layout lay_out(const Tree& tree, double whole) {
    Layout layout;
    if (whole <= 0) return layout;
    const u32 limit = row_limit(tree, whole);
    layout.too_narrow = whole;
    std::vector<double> next_left(limit + 1, margin);
    for (const Node& node : tree) {
        const double width = graph_width * node.total.weight / whole;
        if (width < narrowest) continue;
        layout.too_narrow -= node.self.weight;
        if (node.depth >= limit) {
            layout.too_deep += node.self.weight;
        } else {
            layout.boxes.push_back({&node, next_left[node.depth], width});
            layout.rows = std::max(layout.rows, node.depth + 1);
            next_left[node.depth + 1] = next_left[node.depth];
            next_left[node.depth] += width;
        }
    }
    // Fractional weights leave a rest.
    if (layout.too_narrow < whole * 1e-12) layout.too_narrow = 0;
    return layout;
}

/// Neighbours differ a little, and a function looks the same in every picture.
u32 shade_of(std::string_view name) {
    u32 sum = 0;
    for (const char c : name) sum += static_cast<unsigned char>(c);
    return sum % shades;
}

/// Grows downwards.
class Picture {
public:
    explicit Picture(const Selection& selection) : selection_(selection) {}

    void add_sentence(std::string_view css_class, std::string_view sentence) {
        const Style page{.width = static_cast<size_t>(graph_width / column_width)};
        const std::string lines = page.wrap(sentence);
        for (const std::string_view line : split(lines, '\n')) {
            bottom_ += line_height;
            body_ += fmt::format("<text class=\"{}\" x=\"{}\" y=\"{}\">{}</text>\n", css_class, margin, bottom_,
                                 escape_markup(line));
        }
    }

    void add_graph(const Layout& layout) {
        bottom_ += margin + layout.rows * row_height;
        for (const Box& box : layout.boxes) add_box(box, bottom_ - (box.node->depth + 1) * row_height);
    }

    void add_legend(bool has_python) {
        constexpr double swatch = 11;
        bottom_ += line_height + 4;
        double left = margin;
        for (const std::string_view kind : {"python", "user", "kernel", "module", "unknown"}) {
            if (kind == "python" && !has_python) continue;
            body_ += fmt::format(
                "<rect class=\"{0}\" x=\"{1}\" y=\"{2}\" width=\"{3}\" height=\"{3}\" rx=\"2\"/><text x=\"{4}\" "
                "y=\"{5}\">{0}</text>\n",
                kind, left, bottom_ - swatch + 1, swatch, left + swatch + 5, bottom_);
            left += swatch + static_cast<double>(kind.size() + 3) * column_width;
        }
        body_ += fmt::format(
            "<text class=\"note\" x=\"{}\" y=\"{}\" text-anchor=\"end\">Width is share of the total; a function stands "
            "on its caller</text>\n",
            margin + graph_width, bottom_);
    }

    [[nodiscard]] std::string finish() const {
        const double height = bottom_ + margin;
        return fmt::format(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\">\n{2}"
            "<rect class=\"paper\" x=\".5\" y=\".5\" width=\"{3}\" height=\"{4}\" rx=\"6\"/>\n{5}</svg>\n",
            picture_width, height, style_sheet, picture_width - 1, height - 1, body_);
    }

private:
    void add_box(const Box& box, double top) {
        constexpr double padding = 3;
        const Node& node = *box.node;
        const Image& image = selection_.names.image(node.function);
        const std::string label =
            node.context ? context_label(*node.context) : printable(selection_.names.label(node.function));
        body_ += fmt::format("<g><title>{}\n{}\n{}, {}, {}</title>",
                             node.context ? label : escape_markup(selection_.names.full(node.function)),
                             node.context ? "context" : escape_markup(image.name),
                             format_percent(selection_.percent(node.total.weight)),
                             escape_markup(format_weight(node.total.weight, selection_.event().unit)),
                             count_of(node.total.samples, "sample"));
        body_ +=
            fmt::format(R"(<rect class="{} shade{}" x="{:.1f}" y="{}" width="{:.1f}" height="{}" rx="1.5"/>)",
                        node.context ? "group" : frame_kind(image.name, image.space, image.kind == ImageKind::python),
                        shade_of(label), box.left, top, box.width - std::min(1.0, box.width / 4), row_height - 1);
        if (box.width >= narrowest_with_label) {
            const auto columns = static_cast<size_t>((box.width - 2 * padding) / column_width);
            body_ += fmt::format(R"(<text x="{:.1f}" y="{}">{}</text>)", box.left + padding, top + row_height - 5,
                                 escape_markup(clip(label, columns)));
        }
        body_ += "</g>\n";
    }

    const Selection& selection_;
    std::string body_;
    double bottom_ = margin / 2;
};

}  // namespace

std::string flame_svg(const Selection& selection, const std::vector<std::string>& warnings) {
    const Tree tree = tree_by_context(selection);
    const Layout layout = lay_out(tree, selection.total.weight);
    Picture picture(selection);
    picture.add_sentence("title", picture_title(selection.profile()));
    for (const std::string& fact : describe_selection(selection)) picture.add_sentence("note", fact);
    for (const std::string& warning : warnings) picture.add_sentence("warning", "Warning: " + warning);
    picture.add_graph(layout);
    picture.add_legend(selection.profile().has_python());
    const auto admit = [&](double weight, const std::string& reason) {
        if (weight > 0)
            picture.add_sentence("note", fmt::format("{} of the total ends in frames {}",
                                                     format_percent(selection.percent(weight)), reason));
    };
    admit(layout.too_narrow, "too narrow to draw");
    admit(layout.too_deep, fmt::format("more than {} calls deep, which are not drawn", layout.rows));
    return picture.finish();
}

}  // namespace kprof::render
