#include "tui/comparison_scene.hpp"

#include "base/text.hpp"
#include "render/diff.hpp"
#include "render/diff_summary.hpp"
#include "render/heading.hpp"

namespace kprof::tui {
namespace {

/// A function's number is its position in the matching. Weights are those of a mean run.
class ComparisonScene : public Scene {
public:
    explicit ComparisonScene(const trial::Pair& pair)
        : comparison_(pair.compare()),
          matching_(comparison_.matching),
          sides_(diff::sides_of(pair.selections(), comparison_.cost.manner)),
          forest_({forest_side(0), forest_side(1)}) {
        const render::DiffSummary summary = render::summarise(comparison_);
        heading.push_back({summary.headline, comparison_.verdict == diff::Verdict::unchanged
                                                 ? Ink::bold
                                                 : render::ink_for(comparison_.verdict)});
        for (const std::string& fact : summary.facts) heading.push_back({fact});
        for (const render::DiffSummary::Row& row : summary.rows) {
            if (!row.waits.empty())
                heading.push_back({fmt::format("{} {}: {} → {}", row.subject, row.story(), row.before, row.after)});
        }
        heading.push_back(
            {"Figures are of a mean run. Only the rows of functions are tested; the changes of callers, callees, the "
             "tree and the flame graph may be noise."});
        for (size_t side = 0; side < 2; ++side) {
            const std::string missing = render::heading_of(*pair.selections()[side]).missing;
            if (!missing.empty()) warnings.push_back((side == 0 ? "old: " : "new: ") + missing);
        }
        for (const std::vector<std::string>& more : {pair.warnings().sentences(), summary.notes})
            warnings.insert(warnings.end(), more.begin(), more.end());
    }

    [[nodiscard]] bool is_comparison() const override { return true; }
    [[nodiscard]] const analysis::Selection& selection() const override { return sides_[1].selection; }
    analysis::CallForest& forest() override { return forest_; }
    [[nodiscard]] size_t functions() const override { return matching_.functions.size(); }

    Sheet sheet(const Place& place) override {
        constexpr size_t figure_width = 9;
        Sheet sheet{.columns = {{"Old", figure_width}, {"New", figure_width}, {"Change", figure_width}},
                    .name_title = "Function",
                    .has_images = true,
                    .cells_of_branch = [this](const Branch& branch) { return cells_of(branch.total); }};
        for (size_t side = 0; side < 2; ++side)
            sheet.columns[side].width =
                std::max(figure_width, render::format_weight(sides_[side].selection.size(), comparison_.unit).size());
        sheet.columns[2].width =
            std::max(figure_width, 1 + render::format_weight(sides_[1].selection.size(), comparison_.unit).size());
        if (place.view == View::tree) return sheet;

        const std::vector<diff::Cost::Row>& rows = comparison_.cost.rows;
        sheet.columns.insert(sheet.columns.begin(), {"Verdict", 12, true});
        sheet.columns.push_back({"95% interval", 18, false, 120});
        sheet.rows = rows.size();
        sheet.key = [this, &rows](size_t row) { return key_of(rows[row].function); };
        sheet.topic = [this, &rows](size_t row) { return topic_of(rows[row].function); };
        sheet.function = [&rows](size_t row) { return rows[row].function; };
        sheet.cells = [this, &rows](size_t position) -> std::vector<Phrase> {
            const render::DiffSummary::Row row = render::describe_row(comparison_, rows[position]);
            const Ink ink = render::ink_for(row.verdict);
            return {{row.label, ink}, {row.before}, {row.after}, {row.change, ink}, {row.interval}};
        };
        sheet.neighbours = [this, &rows](size_t row, Towards towards) {
            const u32 function = rows[row].function;
            return forest_.open(towards == Towards::callers ? forest_.self_of(function)
                                                            : forest_.total_of(function, towards));
        };
        sheet.cells_of_branch = [this](const Branch& branch) {
            std::vector<Phrase> cells = cells_of(branch.total);
            cells.insert(cells.begin(), {branch.is_of_self ? "  self, via" : "  total of", Ink::dim});
            return cells;
        };
        return sheet;
    }

    [[nodiscard]] u64 key_of(u32 function) const override {
        return key_for(matching_.functions[function].symbol, key_for(matching_.functions[function].image, 0));
    }

    [[nodiscard]] Topic topic_of(u32 function) const override {
        const diff::Matching::Function& entry = matching_.functions[function];
        Topic topic{.name = entry.brief,
                    .image = entry.image,
                    .space = entry.space,
                    .function = key_of(function),
                    .full_name = entry.symbol};
        // An image's unnamed code is one row here, but many functions in the profiles.
        if (entry.symbol != unknown_name)
            topic.pattern = pattern_for(analysis::Pattern::Subject::function, entry.symbol);
        return topic;
    }

    /// Of its clones, the hottest.
    [[nodiscard]] std::optional<FunctionId> find_function(u64 key) const override {
        const Profile& profile = selection().profile();
        std::map<FunctionId, double> weights;
        for (FunctionId id = 0; id < profile.functions.size(); ++id) {
            if (key_of(matching_.positions[1][id]) == key) weights[id] = 0;
        }
        for (const Sample* sample : selection().samples) {
            if (const auto own = weights.find(profile.frames[profile.leaf(sample->stack)].function);
                own != weights.end())
                own->second += sample->weight;
        }
        if (weights.empty()) return std::nullopt;
        return std::max_element(weights.begin(), weights.end(),
                                [](const auto& a, const auto& b) { return a.second < b.second; })
            ->first;
    }

    [[nodiscard]] std::vector<bool> search(const std::string& text) const override {
        const std::string lower = lower_case(text);
        std::vector<bool> found;
        found.reserve(functions());
        for (const diff::Matching::Function& function : matching_.functions)
            found.push_back(has_text(function.image, lower) || has_text(function.brief, lower));
        return found;
    }

    [[nodiscard]] std::string describe(const analysis::CallForest::Weights& weights) const override {
        const std::vector<Phrase> cells = cells_of(weights);
        return fmt::format("{} → {}{}{}", cells[0].text, cells[1].text, cells[2].text.empty() ? "" : ", ",
                           cells[2].text);
    }

    [[nodiscard]] Fill fill_of(const Branch& branch) const override {
        const double growth = (branch.total[1] - branch.total[0]) / std::max(branch.size(), 1e-300);
        if (std::abs(growth) < 0.05) return Fill::neutral;
        if (std::abs(growth) < 0.2) return growth > 0 ? Fill::grew : Fill::shrank;
        return growth > 0 ? Fill::grew_much : Fill::shrank_much;
    }

private:
    [[nodiscard]] analysis::CallForest::Side forest_side(size_t side) const {
        return {&sides_.at(side).selection, matching_.positions.at(side),
                1.0 / static_cast<double>(std::max<size_t>(sides_.at(side).runs.size(), 1))};
    }

    [[nodiscard]] std::vector<Phrase> cells_of(const analysis::CallForest::Weights& weights) const {
        const auto [before, after] = weights;
        const std::string change =
            before == after ? "" : render::describe_change(diff::plain_change({{{before}, {after}}}), comparison_.unit);
        return {{render::format_weight(before, comparison_.unit)},
                {render::format_weight(after, comparison_.unit)},
                {change}};
    }

    diff::Comparison comparison_;
    const diff::Matching& matching_;
    diff::Sides<diff::Side> sides_;
    analysis::CallForest forest_;
};

}  // namespace

std::unique_ptr<Scene> make_comparison_scene(const trial::Pair& pair) {
    return std::make_unique<ComparisonScene>(pair);
}

}  // namespace kprof::tui
