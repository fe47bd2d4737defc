#pragma once

#include <memory>

#include "views/catalogue.hpp"

namespace kprof::views {

/// The columns of a table together with how each is read from an item.
template <typename Item>
class Fields {
public:
    using Type = Column::Type;
    using Getter = std::function<Cell(const Item&)>;

    Fields(const analysis::Selection& selection, const Options& options)
        : selection_(&selection), for_people_(options.for_people()) {}

    /// An audience doesn't get a column that has no name for it.
    Fields& add(const std::string& key, const std::string& title, Type type, Getter get, bool is_extra = false) {
        const std::string& name = for_people_ ? title : key;
        if (name.empty()) return *this;
        columns_.push_back({.name = name, .type = type, .is_extra = is_extra});
        getters_.push_back(std::move(get));
        return *this;
    }

    /// For the last column.
    Fields& with_decimals(int decimals) {
        columns_.back().decimals = decimals;
        return *this;
    }

    Fields& add_percent(const std::string& key, const std::string& title, Type type, analysis::Amount Item::*amount) {
        return add(key, title, type, [selection = selection_, amount](const Item& item) {
            return selection->percent((item.*amount).weight);
        });
    }
    Fields& add_samples(const std::string& key, const std::string& title, analysis::Amount Item::*amount,
                        bool is_extra = false) {
        return add(
            key, title, Type::count, [amount](const Item& item) { return (item.*amount).samples; }, is_extra);
    }
    Fields& add_weight(const std::string& key, const std::string& title, analysis::Amount Item::*amount,
                       bool is_extra = false) {
        return add(
            key, title, Type::count, [amount](const Item& item) { return (item.*amount).weight; }, is_extra);
    }
    /// For programs: the keys samples, weight and percent after the prefix.
    Fields& add_amount(const std::string& prefix, analysis::Amount Item::*amount) {
        add_samples(prefix + "samples", "", amount).add_weight(prefix + "weight", "", amount);
        return add_percent(prefix + "percent", "", Type::percent, amount);
    }
    /// The keys image and symbol, under these titles.
    Fields& add_function(const std::string& image_title, const std::string& symbol_title, FunctionId Item::*function) {
        const analysis::FunctionNames* names = &selection_->names;
        add("image", image_title, Type::text, [names, function](const Item& item) {
            return Label{names->image(item.*function).name, names->image(item.*function).space};
        });
        return add("symbol", symbol_title, Type::text, [names, function, brief = for_people_](const Item& item) {
            return Label{brief ? names->brief(item.*function) : names->full(item.*function),
                         names->image(item.*function).space};
        });
    }

    [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }

    /// Reuses the row's memory.
    const Row& fill(Row& row, const Item& item) const {
        row.cells.resize(getters_.size());
        for (size_t i = 0; i < getters_.size(); ++i) row.cells[i] = getters_[i](item);
        return row;
    }

    /// A table with a row for each item, which has its position for an id. Items with a `depth` make it a tree.
    [[nodiscard]] Table table(const std::string& key, std::vector<Item> items) const {
        constexpr bool is_tree = requires(Item item) { item.depth; };
        const auto rows = [fields = *this,
                           kept = std::make_shared<const std::vector<Item>>(std::move(items))](const Visit& visit) {
            for (Row row; row.id < kept->size(); ++row.id) {
                if constexpr (is_tree) row.depth = (*kept)[row.id].depth;
                visit(fields.fill(row, (*kept)[row.id]));
            }
        };
        return {.key = key, .columns = columns_, .rows = rows, .is_tree = is_tree};
    }

private:
    const analysis::Selection* selection_;
    bool for_people_;
    std::vector<Column> columns_;
    std::vector<Getter> getters_;
};

inline Cell cell_of(const std::optional<double>& number) { return number ? Cell(*number) : Cell(); }

}  // namespace kprof::views
