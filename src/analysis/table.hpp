#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/selection.hpp"

namespace kprof::analysis {

enum class SortKey {
    comm,
    pid,
    tid,
    cpu,
    space,
    image,
    symbol,
    srcline,
    address,
    time,
    wait,
    context,
    application,
    fields
};

/// Those that can be asked for.
std::vector<std::string> sort_key_names();

struct SortKeys {
    std::vector<SortKey> keys;
    /// What the key `fields` stands for, as they were typed: any word that is no other key, perhaps after "field:".
    std::vector<std::string> fields;

    static SortKeys parse(std::string_view list);
    /// Throws, with the nearest names, for a field that no sample has.
    void require_fields(const Profile& profile) const;
};

std::string_view field_named_by(std::string_view key);
std::string_view name_of(SortKey key);

struct Row {
    /// Any one of the things that the row sums; they agree in every sort key.
    ThreadId thread = 0;
    u32 cpu = no_cpu;
    FrameId frame = 0;
    WaitCause wait = WaitCause::none;
    Context context = Context::task;
    FieldsId fields = 0;
    /// A position on the selection's axis.
    u32 interval = 0;

    Amount self;
    /// Samples with this row anywhere in their stack, each counted once. Only if asked for.
    Amount total;
    std::optional<double> calls;
    std::vector<const Sample*> samples;
    /// Its position before sorting.
    u32 group = 0;
};

/// A frame of a sample: `stack` is the sample's own, or an outer part of it.
struct Place {
    /// A position in the selection.
    u32 sample = 0;
    StackId stack = empty_stack;
};

/// A selection summed by sort keys, heaviest first.
class Table {
public:
    Table(const Selection& selection, std::vector<SortKey> keys, bool inclusive = false,
          std::vector<std::string> fields = {});
    ~Table();

    [[nodiscard]] const Selection& selection() const { return selection_; }
    [[nodiscard]] const std::vector<SortKey>& keys() const { return keys_; }
    [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
    [[nodiscard]] bool inclusive() const { return inclusive_; }

    /// Symbols have their full names unless `brief`. A number that isn't known is -1.
    [[nodiscard]] std::string cell(const Row& row, SortKey key, bool brief = false) const;
    [[nodiscard]] const std::vector<std::string>& fields() const { return fields_; }
    /// How many of the first rows have at least that share.
    [[nodiscard]] size_t count_above(double percent) const;

    /// If time is a key, puts that many of the first rows in its order.
    void order_by_time(size_t rows);

    /// Whether each row lies within one function.
    [[nodiscard]] bool has_rows_of_functions() const;
    enum class Frames { outermost, innermost };
    /// For each of the first rows, one of its frames in each sample that counts towards its total.
    [[nodiscard]] std::vector<std::vector<Place>> places(size_t rows, Frames which) const;

private:
    class Grouper;

    void add_estimates();
    void add_inclusive();
    void sort_rows();
    [[nodiscard]] bool uses(SortKey key) const;

    const Selection& selection_;
    std::vector<SortKey> keys_;
    bool inclusive_;
    std::vector<std::string> fields_;
    std::unique_ptr<Grouper> grouper_;
    std::vector<Row> rows_;
};

/// "FILE:LINE", or "??:0".
std::string source_line(const Profile& profile, const Frame& frame);

}  // namespace kprof::analysis
