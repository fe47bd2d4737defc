#include <fmt/format.h>

#include "views/fields.hpp"

namespace kprof::views {
namespace {

using analysis::SortKey;

/// An application, or at depth 1 one of its images.
struct AppLine {
    u32 depth = 0;
    Label name;
    analysis::Amount amount;
    std::optional<double> of_application;
};

}  // namespace

View apps_view(const analysis::Selection& selection, const Options& options) {
    if (!options.for_people()) {
        Options flat = options;
        if (flat.keys.empty()) flat.keys = {SortKey::comm, SortKey::application, SortKey::image, SortKey::space};
        return flat_view(selection, flat);
    }
    const analysis::Table applications(selection, {SortKey::application});
    const double limit = options.limit.value_or(0);
    double hidden = selection.total.weight;
    std::vector<AppLine> lines;
    for (const analysis::Row& application : std::span(applications.rows()).first(applications.count_above(limit))) {
        lines.push_back({0, {applications.cell(application, SortKey::application)}, application.self});
        analysis::Selection own{selection.names, selection.event_id, application.samples, {}, {}, application.self};
        for (const Sample* sample : own.samples) own.negative -= std::min(sample->weight, 0.0);
        const analysis::Table images(own, {SortKey::image});
        for (const analysis::Row& row : std::span(images.rows()).first(images.count_above(limit))) {
            const Image& image = selection.profile().image_of(row.frame);
            lines.push_back({1, {" " + image.name, image.space}, row.self, own.percent(row.self.weight)});
            hidden -= row.self.weight;
        }
    }
    Fields<AppLine> fields(selection, options);
    fields.add_samples("", "Samples", &AppLine::amount)
        .add_percent("", "Of all", Column::Type::share, &AppLine::amount)
        .add("", "Of application", Column::Type::percent,
             [](const AppLine& line) { return cell_of(line.of_application); })
        .add("", "Application and image", Column::Type::text, [](const AppLine& line) { return line.name; });
    View view{{fields.table("applications", std::move(lines))}};
    if (std::abs(selection.percent(hidden)) >= 1e-9)
        view.notes.push_back(
            fmt::format("Rows below {}% are hidden, {:.2f}% in all.", limit, selection.percent(hidden)));
    return view;
}

}  // namespace kprof::views
