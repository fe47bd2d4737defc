#include "tui/profile_scene.hpp"

#include <future>

#include "analysis/call_graph.hpp"
#include "analysis/table.hpp"
#include "base/hash_map.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "render/heading.hpp"

namespace kprof::tui {
namespace {

using analysis::Pattern;
using analysis::SortKey;

constexpr size_t percent_width = 7;
constexpr size_t wait_width = 11;
constexpr size_t command_width = 15;

/// The heaviest of the names that the samples have, and the number of the others.
template <typename Name>
std::string heaviest_name(const std::vector<const Sample*>& samples, size_t width, const Name& name_of_sample) {
    std::map<std::string_view, double> weights;
    for (const Sample* sample : samples) weights[name_of_sample(*sample)] += sample->weight;
    if (weights.empty()) return "";
    const auto heaviest = std::max_element(weights.begin(), weights.end(),
                                           [](const auto& a, const auto& b) { return a.second < b.second; });
    const std::string others = weights.size() > 1 ? fmt::format(" +{}", weights.size() - 1) : "";
    return clip(printable(heaviest->first), width - others.size()) + others;
}

/// A function's number is its identity.
class ProfileScene : public Scene {
public:
    ProfileScene(analysis::Selection selection, const Diagnostics& of_profile)
        : selection_(std::move(selection)),
          names_(selection_.names),
          profile_(selection_.profile()),
          forest_({{&selection_, identities()}}) {
        const render::Heading parts = render::heading_of(selection_);
        // The line above it has the event.
        heading.push_back({parts.totals.substr(selection_.event().name.size() + 2)});
        if (selection_.is_partial())
            heading.back().text += fmt::format("; shares are of this {} of the whole",
                                               render::format_percent(selection_.percent_of_event(selection_.total)));
        for (const std::string& line : parts.shares) heading.push_back({line});
        // Lost samples have a warning of their own, and where nothing was sampled no pattern is at fault.
        const bool is_only_of_losses = parts.missing.ends_with(" lost") && !contains(parts.missing, ";");
        if (!parts.missing.empty() && !is_only_of_losses) warnings.push_back(parts.missing);
        Diagnostics all = selection_.event().samples > 0 ? selection_.warnings : Diagnostics();
        all.add(of_profile);
        if (selection_.has_only_calls()) {
            all.add("there are no stacks, so totals, callers and callees are estimated from the counts of calls");
        } else if (!selection_.samples.empty() && !selection_.has_stacks()) {
            all.add("the samples have no callers");
        }
        for (std::string& sentence : all.sentences()) warnings.push_back(std::move(sentence));
    }

    [[nodiscard]] const analysis::Selection& selection() const override { return selection_; }
    analysis::CallForest& forest() override { return forest_; }
    [[nodiscard]] size_t functions() const override { return profile_.functions.size(); }

    Sheet sheet(const Place& place) override {
        if (place.view == View::tree) return tree_sheet();
        if (place.view != View::functions)
            return place.view == View::threads ? thread_sheet() : image_sheet(place.by_total);
        // In a large profile the open rows take as long as the table.
        constexpr size_t large = 20'000;
        std::future<void> opening;
        if (selection_.samples.size() > large && !place.opened.empty())
            opening = std::async(std::launch::async, [this, &place] { prepare_open_rows(place); });
        return function_sheet(place.by_total);
    }

    [[nodiscard]] u64 key_of(u32 function) const override {
        const Function& entry = profile_.functions[function];
        return key_for(entry.name, key_for(names_.image(function).name, entry.start));
    }

    [[nodiscard]] Topic topic_of(u32 function) const override {
        return {.name = names_.brief(function),
                .image = names_.image(function).name,
                .space = names_.image(function).space,
                .pattern = pattern_for(Pattern::Subject::function, symbol_for(names_, function)),
                .function = key_of(function),
                .full_name = names_.full(function)};
    }

    [[nodiscard]] std::optional<FunctionId> find_function(u64 key) const override {
        for (FunctionId id = 0; id < functions(); ++id) {
            if (key_of(id) == key) return id;
        }
        return std::nullopt;
    }

    [[nodiscard]] std::vector<bool> search(const std::string& text) const override {
        const std::string lower = lower_case(text);
        std::vector<bool> found(functions());
        for (FunctionId id = 0; id < found.size(); ++id)
            found[id] = has_text(names_.image(id).name, lower) || has_text(names_.brief(id), lower);
        return found;
    }

    [[nodiscard]] std::string describe(const analysis::CallForest::Weights& weights) const override {
        return share(weights[0]).text;
    }

    [[nodiscard]] Fill fill_of(const Branch& branch) const override {
        const Image& image = names_.image(branch.function);
        if (image.space != Space::user) return image.space == Space::kernel ? Fill::kernel : Fill::module;
        if (branch.function == cut_function || branch.function == unknown_function) return Fill::neutral;
        return is_library(image.file_name()) ? Fill::library : Fill::program;
    }

private:
    using Rows = std::shared_ptr<const std::vector<const analysis::Row*>>;

    [[nodiscard]] std::vector<u32> identities() const {
        std::vector<u32> numbers(profile_.functions.size());
        for (FunctionId id = 0; id < numbers.size(); ++id) numbers[id] = names_.identity(id);
        return numbers;
    }

    [[nodiscard]] Phrase share(double weight) const {
        const double percent = selection_.percent(weight);
        return {render::format_percent(percent), render::ink_for_share(percent)};
    }

    [[nodiscard]] Sheet::Column samples_column() const {
        return {"Samples", std::max<size_t>(7, format_count(selection_.total.samples).size())};
    }

    Rows rows_by(const std::vector<SortKey>& keys, bool with_totals, bool by_total) {
        const analysis::Table& table = tables_.try_emplace(keys, selection_, keys, with_totals).first->second;
        std::vector<const analysis::Row*> rows;
        rows.reserve(table.rows().size());
        for (const analysis::Row& row : table.rows()) rows.push_back(&row);
        if (!by_total)
            std::stable_sort(rows.begin(), rows.end(),
                             [](const auto* a, const auto* b) { return a->self.size() > b->self.size(); });
        return std::make_shared<const std::vector<const analysis::Row*>>(std::move(rows));
    }

    Sheet costs_sheet(const Rows& rows, bool by_total) const {
        return {.columns = {{by_total ? "Self" : "▾Self", percent_width},
                            {by_total ? "▾Total" : "Total", percent_width},
                            samples_column()},
                .rows = rows->size(),
                .cells = [this, rows](size_t position) -> std::vector<Phrase> {
                    const analysis::Row& row = *(*rows)[position];
                    return {share(row.self.weight), share(row.total.weight), {format_count(row.self.samples)}};
                }};
    }

    Sheet function_sheet(bool by_total) {
        const Rows rows = rows_by({SortKey::image, SortKey::symbol}, true, by_total);
        const auto function = [this, rows](size_t row) { return names_.identity_of_frame((*rows)[row]->frame); };
        Sheet sheet = costs_sheet(rows, by_total);
        const auto add_column = [&](Sheet::Column column,
                                    std::function<std::string(const analysis::Row&)> text_of_row) {
            sheet.columns.push_back(std::move(column));
            sheet.cells = [before = sheet.cells, rows, text_of_row = std::move(text_of_row)](size_t row) {
                std::vector<Phrase> cells = before(row);
                cells.push_back({text_of_row(*(*rows)[row])});
                return cells;
            };
        };
        if (profile_.counts_calls())
            add_column(
                {profile_.losses.calls != 0 ? "Calls at least" : "Calls", profile_.losses.calls != 0 ? 14U : 11U},
                [](const analysis::Row& row) { return row.calls ? format_number(*row.calls) : ""; });
        if (selection_.waits != analysis::Waits::as_recorded)
            add_column({"Waits for", wait_width, true}, [](const analysis::Row& row) {
                return heaviest_name(row.samples, wait_width, [](const Sample& sample) {
                    return sample.wait == WaitCause::none ? "running" : text_of(sample.wait).key;
                });
            });
        // On a narrow screen, whose it is matters more than the count.
        if (has_several_commands()) sheet.columns[2].least_screen = 100;
        if (has_several_commands())
            add_column({"Command", command_width, true}, [this](const analysis::Row& row) {
                return heaviest_name(row.samples, command_width, [this](const Sample& sample) -> std::string_view {
                    return profile_.threads[sample.thread].comm;
                });
            });
        sheet.name_title = "Function";
        sheet.has_images = true;
        sheet.key = [this, function](size_t row) { return key_of(function(row)); };
        sheet.topic = [this, function](size_t row) { return topic_of(function(row)); };
        sheet.function = function;
        sheet.neighbours = [this, function, by_total](size_t row, Towards towards) {
            return neighbours(function(row), towards, by_total);
        };
        sheet.cells_of_branch = [this](const Branch& branch) -> std::vector<Phrase> {
            const bool is_of_self = branch.towards == Towards::callers && branch.is_of_self;
            return {is_of_self ? share(branch.total[0]) : Phrase(), is_of_self ? Phrase() : share(branch.total[0])};
        };
        return sheet;
    }

    void prepare_open_rows(const Place& place) {
        for (u32 function = 0; function < functions() && !selection_.has_only_calls(); ++function) {
            const auto entry = place.opened.find(key_of(function));
            if (entry == place.opened.end() || !entry->second) continue;
            for (const Towards towards : {Towards::callers, Towards::callees})
                neighbours(function, towards, place.by_total);
        }
    }

    [[nodiscard]] bool has_several_commands() const {
        return std::any_of(profile_.threads.begin() + 1, profile_.threads.end(),
                           [this](const Thread& thread) { return thread.comm != profile_.threads[1].comm; });
    }

    std::vector<Branch*> neighbours(u32 function, Towards towards, bool by_total) {
        if (selection_.has_only_calls()) return estimated_neighbours(function, towards);
        const bool explains_self = towards == Towards::callers && !by_total && forest_.self_of(function).size() > 0;
        return forest_.open(explains_self ? forest_.self_of(function) : forest_.total_of(function, towards));
    }

    std::vector<Branch*> estimated_neighbours(u32 function, Towards towards) {
        if (!graph_) graph_ = analysis::call_graph(selection_);
        std::vector<Branch*> branches;
        const bool upwards = towards == Towards::callers;
        for (const analysis::CallGraph::Node& node : graph_->nodes) {
            if (node.function != function) continue;
            for (const u32 number : upwards ? node.callers : node.callees) {
                const analysis::CallGraph::Arc arc = graph_->arcs[number];
                branches.push_back(&forest_.dead_end(graph_->nodes[upwards ? arc.caller : arc.callee].function, towards,
                                                     (upwards ? arc.of_callee : arc.of_caller).total.weight));
            }
        }
        return branches;
    }

    Sheet tree_sheet() const {
        return {
            .columns = {{"Total", percent_width}, {"Self", percent_width}},
            .name_title = "Function",
            .has_images = true,
            .cells_of_branch = [this](const Branch& branch) -> std::vector<Phrase> {
                return {share(branch.total[0]), branch.self[0] != 0 ? Phrase{share(branch.self[0]).text} : Phrase()};
            }};
    }

    Sheet image_sheet(bool by_total) {
        const Rows rows = rows_by({SortKey::image}, true, by_total);
        const auto image = [this, rows](size_t row) -> const Image& { return profile_.image_of((*rows)[row]->frame); };
        Sheet sheet = costs_sheet(rows, by_total);
        sheet.name_title = "Image";
        sheet.key = [image](size_t row) { return key_for(image(row).name, 0); };
        sheet.topic = [image](size_t row) {
            return Topic{image(row).name, image(row).name, image(row).space,
                         pattern_for(Pattern::Subject::image, image(row).name)};
        };
        return sheet;
    }

    Sheet thread_sheet() {
        const Rows rows = rows_by({SortKey::comm, SortKey::pid, SortKey::tid}, false, false);
        const auto thread = [this, rows](size_t row) -> const Thread& {
            return profile_.threads[(*rows)[row]->thread];
        };
        const auto number = [](i32 id) { return Phrase{id >= 0 ? std::to_string(id) : ""}; };
        return {
            .columns = {{"▾Self", percent_width}, samples_column(), {"PID", 7}, {"TID", 7}},
            .name_title = "Command",
            .rows = rows->size(),
            .key =
                [thread](size_t row) {
                    return key_for(thread(row).comm,
                                   pack(static_cast<u32>(thread(row).pid), static_cast<u32>(thread(row).tid)));
                },
            .topic =
                [thread](size_t row) {
                    const Thread& own = thread(row);
                    if (own.comm.empty())
                        return Topic{.name = std::string(unknown_name), .pid = own.pid, .tid = own.tid};
                    return Topic{.name = own.comm,
                                 .pattern = pattern_for(Pattern::Subject::command, own.comm),
                                 .pid = own.pid,
                                 .tid = own.tid};
                },
            .cells = [this, rows, thread, number](size_t row) -> std::vector<Phrase> {
                const analysis::Amount& self = (*rows)[row]->self;
                return {
                    share(self.weight), {format_count(self.samples)}, number(thread(row).pid), number(thread(row).tid)};
            }};
    }

    analysis::Selection selection_;
    const analysis::FunctionNames& names_;
    const Profile& profile_;
    analysis::CallForest forest_;
    std::map<std::vector<SortKey>, analysis::Table> tables_;
    std::optional<analysis::CallGraph> graph_;
};

}  // namespace

std::unique_ptr<Scene> make_profile_scene(analysis::Selection selection, const Diagnostics& warnings) {
    return std::make_unique<ProfileScene>(std::move(selection), warnings);
}

}  // namespace kprof::tui
