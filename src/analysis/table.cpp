#include "analysis/table.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "analysis/call_graph.hpp"
#include "analysis/stack_totals.hpp"
#include "base/error.hpp"
#include "base/hash_map.hpp"
#include "base/text.hpp"
#include "profile/fields.hpp"

namespace kprof::analysis {
namespace {

constexpr std::array<std::string_view, 14> key_names{"comm",  "pid",     "tid",         "cpu",     "space",
                                                     "image", "symbol",  "srcline",     "address", "time",
                                                     "wait",  "context", "application", "fields"};
constexpr u32 unassigned = ~u32{0};

/// Calls `visit` with each frame of the stack that can have a row, innermost first.
template <typename Visit>
void for_each_frame(const Profile& profile, StackId whole, const Visit& visit) {
    StackId stack = whole;
    do {
        if (!profile.is_cut(profile.leaf(stack)) || stack == whole) visit(stack);
    } while ((stack = profile.stacks[stack].caller) != empty_stack);
}

}  // namespace

/// Gives each distinct combination of the sort keys a row. Keys of the code and keys of the thread are numbered apart,
/// once for each frame and thread.
class Table::Grouper {
public:
    Grouper(const Selection& selection, const std::vector<SortKey>& keys, const std::vector<std::string>& fields)
        : fields_(fields),
          names_(selection.names),
          profile_(selection.profile()),
          axis_(selection.axis.value_or(TimeAxis())),
          frame_groups_(profile_.frames.size(), unassigned),
          function_groups_(profile_.functions.size(), unassigned),
          thread_groups_(profile_.threads.size(), unassigned) {
        for (const SortKey key : keys) used_ |= 1U << static_cast<unsigned>(key);
        std::map<std::string_view, u32> numbers;
        for (const Image& image : profile_.images)
            image_groups_.push_back(numbers.try_emplace(image.name, numbers.size()).first->second);
    }

    /// What the sample itself gives to the rows of all its frames.
    struct Setting {
        u32 thread_group = unassigned;
        u64 moment_and_cpu = 0;
        bool operator==(const Setting&) const = default;
    };

    Setting setting_of(const Sample& sample) {
        const u32 moment = interval_of(sample) << 8 | if_used(SortKey::wait, static_cast<u32>(sample.wait)) << 3 |
                           if_used(SortKey::context, static_cast<u32>(sample.context));
        const u32 thread = thread_group(sample.thread);
        return {uses(SortKey::fields) ? number(threads_with_fields_, {thread, field_group(sample.fields)}) : thread,
                pack(moment, if_used(SortKey::cpu, sample.cpu))};
    }

    /// Among the samples that have been given rows.
    [[nodiscard]] bool has_one_setting() const { return settings_ <= 1; }

    u32 group_of(const Setting& setting, FrameId frame) {
        const u32 code = frame_group(frame);
        if (code >= latest_.size()) latest_.resize(code + 1);
        // Code mostly comes again in the setting that it last had, which saves the look-up.
        auto& [latest_setting, group] = latest_[code];
        if (std::exchange(latest_setting, setting) != setting)
            group = number(groups_, {pack(code, setting.thread_group), setting.moment_and_cpu});
        return group;
    }

    /// While the rows are still in the order of their groups.
    Row& row_for(const Sample& sample, FrameId frame, std::vector<Row>& rows) {
        const Setting setting = setting_of(sample);
        if (std::exchange(last_setting_, setting) != setting) ++settings_;
        return row_for(sample, frame, group_of(setting, frame), rows);
    }

    Row& row_for(const Sample& sample, FrameId frame, u32 group, std::vector<Row>& rows) const {
        if (group == rows.size())
            rows.push_back({.thread = sample.thread,
                            .cpu = sample.cpu,
                            .frame = frame,
                            .wait = sample.wait,
                            .context = sample.context,
                            .fields = sample.fields,
                            .interval = interval_of(sample),
                            .group = group});
        return rows[group];
    }

    [[nodiscard]] bool uses(SortKey key) const { return (used_ >> static_cast<unsigned>(key) & 1) != 0; }

private:
    template <typename Value>
    [[nodiscard]] Value if_used(SortKey key, Value value) const {
        return uses(key) ? value : Value();
    }

    [[nodiscard]] u32 interval_of(const Sample& sample) const {
        return uses(SortKey::time) ? static_cast<u32>(axis_.position(sample.time)) : 0;
    }

    u32 frame_group(FrameId id) { return frame_groups_[id] != unassigned ? frame_groups_[id] : assign_frame_group(id); }

    u32 assign_frame_group(FrameId id) {
        const bool by_function_alone = !uses(SortKey::srcline) && !uses(SortKey::address);
        u32& of_function = function_groups_[names_.identity_of_frame(id)];
        if (by_function_alone && of_function != unassigned) return frame_groups_[id] = of_function;
        const Frame& frame = profile_.frames[id];
        const ImageId image = profile_.functions[frame.function].image;
        // The same address means something else in another image.
        const bool by_image = uses(SortKey::image) || uses(SortKey::address);
        const u32 symbol =
            if_used(SortKey::symbol, by_image ? names_.identity(frame.function) : names_.symbol(frame.function));
        const u32 space = if_used(SortKey::space, static_cast<u32>(profile_.images[image].space));
        const u32 function = number(functions_, {pack(by_image ? image_groups_[image] : 0, symbol), space});
        if (by_function_alone) return frame_groups_[id] = of_function = function;
        const u32 line = number(lines_, {function, if_used(SortKey::srcline, pack(frame.file, frame.line))});
        return frame_groups_[id] = number(addresses_, {line, if_used(SortKey::address, frame.address)});
    }

    u32 thread_group(ThreadId id) {
        return thread_groups_[id] != unassigned ? thread_groups_[id] : assign_thread_group(id);
    }

    u32 assign_thread_group(ThreadId id) {
        const Thread& thread = profile_.threads[id];
        const Thread key{if_used(SortKey::pid, thread.pid), if_used(SortKey::tid, thread.tid),
                         if_used(SortKey::comm, thread.comm), if_used(SortKey::application, thread.application)};
        return thread_groups_[id] = threads_.try_emplace(key, threads_.size()).first->second;
    }

    u32 field_group(FieldsId id) {
        field_groups_.resize(profile_.field_sets.size(), unassigned);
        if (field_groups_[id] != unassigned) return field_groups_[id];
        std::vector<std::optional<std::string_view>> values;
        values.reserve(fields_.size());
        for (const std::string& key : fields_)
            values.push_back(find_field(profile_.field_sets[id], field_named_by(key)));
        return field_groups_[id] = values_.try_emplace(values, values_.size()).first->second;
    }

    static u32 number(WordPairMap<u32>& numbers, const WordPair& key) {
        return numbers.try_emplace(key, static_cast<u32>(numbers.size())).first->second;
    }

    const std::vector<std::string>& fields_;
    const FunctionNames& names_;
    const Profile& profile_;
    TimeAxis axis_;
    unsigned used_ = 0;
    std::vector<u32> image_groups_, frame_groups_, function_groups_, thread_groups_, field_groups_;
    WordPairMap<u32> functions_, lines_, addresses_, threads_with_fields_;
    std::map<std::vector<std::optional<std::string_view>>, u32> values_;
    std::map<Thread, u32> threads_;
    WordPairMap<u32> groups_;
    std::vector<std::pair<Setting, u32>> latest_;
    Setting last_setting_;
    size_t settings_ = 0;
};

std::string_view name_of(SortKey key) { return key_names[static_cast<size_t>(key)]; }

std::vector<std::string> sort_key_names() {
    return {key_names.begin(), key_names.begin() + static_cast<ptrdiff_t>(SortKey::application)};
}

std::string_view field_named_by(std::string_view key) { return key.starts_with("field:") ? key.substr(6) : key; }

SortKeys SortKeys::parse(std::string_view list) {
    const std::vector<std::string> known = sort_key_names();
    SortKeys parsed;
    const auto add_once = [](auto& entries, const auto& entry) {
        if (std::count(entries.begin(), entries.end(), entry) == 0) entries.push_back(entry);
    };
    for (const std::string& given : split_list(list)) {
        const std::string name = given == "dso" ? "image" : given == "sym" ? "symbol" : given;
        const auto index = static_cast<size_t>(std::find(known.begin(), known.end(), name) - known.begin());
        add_once(parsed.keys, index < known.size() ? static_cast<SortKey>(index) : SortKey::fields);
        // A row has figures by these names.
        const bool is_taken = name == "samples" || name == "weight" || name == "percent" || name == "calls";
        if (index == known.size()) add_once(parsed.fields, is_taken ? "field:" + name : name);
    }
    if (parsed.keys.empty()) fail("--sort needs at least one key");
    return parsed;
}

void SortKeys::require_fields(const Profile& profile) const {
    if (fields.empty()) return;
    const std::vector<std::string> present = field_names(profile);
    std::vector<std::string> known = sort_key_names();
    for (const std::string& name : present)
        known.push_back(std::count(known.begin(), known.end(), name) != 0 ? "field:" + name : name);
    for (const std::string& key : fields) {
        const std::string_view name = field_named_by(key);
        if (!std::binary_search(present.begin(), present.end(), name))
            fail("there is no sort key '{}' (there are {}){}{}", name, join(known, ", "),
                 mention_of_silent_tracepoints(profile), suggest(name, known));
    }
}

Table::Table(const Selection& selection, std::vector<SortKey> keys, bool inclusive, std::vector<std::string> fields)
    : selection_(selection),
      keys_(std::move(keys)),
      inclusive_(inclusive),
      fields_(std::move(fields)),
      grouper_(std::make_unique<Grouper>(selection, keys_, fields_)) {
    const Profile& profile = selection.profile();
    for (const Sample* sample : selection.samples) {
        Row& row = grouper_->row_for(*sample, profile.leaf(sample->stack), rows_);
        row.self.add(*sample);
        row.samples.push_back(sample);
    }
    for (const Sample* call : selection.calls) {
        Row& row = grouper_->row_for(*call, profile.leaf(call->stack), rows_);
        row.calls = row.calls.value_or(0) + call->count;
    }
    const bool by_function = uses(SortKey::symbol) && !uses(SortKey::srcline) && !uses(SortKey::address);
    if (inclusive && by_function && selection.has_only_calls()) {
        add_estimates();
    } else if (inclusive) {
        add_inclusive();
    }
    sort_rows();
}

Table::~Table() = default;

bool Table::uses(SortKey key) const { return grouper_->uses(key); }

void Table::add_estimates() {
    const Profile& profile = selection_.profile();
    std::map<FunctionId, std::pair<const Sample*, FrameId>> places;
    for (const auto* samples : {&selection_.samples, &selection_.calls}) {
        for (const Sample* sample : *samples) {
            for (StackId stack = sample->stack; stack != empty_stack; stack = profile.stacks[stack].caller)
                places[selection_.names.identity_of_frame(profile.leaf(stack))] = {sample, profile.leaf(stack)};
        }
    }
    for (const CallGraph::Node& node : call_graph(selection_).nodes) {
        const auto place = places.find(node.function);
        if (place != places.end())
            grouper_->row_for(*place->second.first, place->second.second, rows_).total += node.total;
    }
}

void Table::add_inclusive() {
    const Profile& profile = selection_.profile();
    const std::vector<const Sample*>& samples = selection_.samples;
    const bool by_identity =
        uses(SortKey::symbol) && uses(SortKey::image) && !uses(SortKey::srcline) && !uses(SortKey::address);
    if (!samples.empty() && grouper_->has_one_setting() && by_identity) {
        for (const FunctionTotal& total : totals_by_function(selection_)) {
            if (total.frame) grouper_->row_for(*samples.front(), *total.frame, rows_).total += total.amount;
        }
        return;
    }
    if (!samples.empty() && grouper_->has_one_setting()) {
        const std::vector<Amount> totals = totals_by_group(
            selection_, [&](FrameId frame) { return grouper_->row_for(*samples.front(), frame, rows_).group; });
        for (size_t group = 0; group < totals.size(); ++group) rows_[group].total = totals[group];
        return;
    }
    std::vector<const Sample*> last_counted;
    for (const Sample* sample : selection_.samples) {
        const Grouper::Setting setting = grouper_->setting_of(*sample);
        for_each_frame(profile, sample->stack, [&](StackId stack) {
            const FrameId frame = profile.leaf(stack);
            Row& row = grouper_->row_for(*sample, frame, grouper_->group_of(setting, frame), rows_);
            last_counted.resize(rows_.size());
            if (std::exchange(last_counted[row.group], sample) != sample) row.total.add(*sample);
        });
    }
}

bool Table::has_rows_of_functions() const {
    return uses(SortKey::symbol) || uses(SortKey::srcline) || uses(SortKey::address);
}

std::vector<std::vector<Place>> Table::places(size_t rows, Frames which) const {
    const Profile& profile = selection_.profile();
    std::vector<std::vector<Place>> found(rows);
    std::vector<std::vector<Place>*> by_group(rows_.size());
    for (size_t position = 0; position < rows; ++position) by_group[rows_[position].group] = &found[position];
    for (u32 position = 0; position < selection_.samples.size(); ++position) {
        const Sample& sample = *selection_.samples[position];
        const Grouper::Setting setting = grouper_->setting_of(sample);
        for_each_frame(profile, sample.stack, [&](StackId stack) {
            std::vector<Place>* own = by_group[grouper_->group_of(setting, profile.leaf(stack))];
            if (own == nullptr) return;
            if (own->empty() || own->back().sample != position) own->push_back({position, stack});
            if (which == Frames::outermost) own->back().stack = stack;
        });
    }
    return found;
}

void Table::sort_rows() {
    const Profile& profile = selection_.profile();
    // Ties go by name, so that the order doesn't depend on that of the samples or the files.
    const auto rank = [&](const Row& row) {
        const Function& function = profile.function_of(row.frame);
        const Thread& thread = profile.threads[row.thread];
        const auto text = [&](SortKey key, const std::string& value) {
            return uses(key) ? std::string_view(value) : std::string_view();
        };
        return std::tuple(
            text(SortKey::symbol, function.name), text(SortKey::image, profile.images[function.image].name),
            text(SortKey::comm, thread.comm), uses(SortKey::symbol) ? function.start : 0,
            uses(SortKey::pid) ? thread.pid : 0, uses(SortKey::tid) ? thread.tid : 0, uses(SortKey::cpu) ? row.cpu : 0,
            row.interval, uses(SortKey::wait) ? row.wait : WaitCause::none,
            uses(SortKey::context) ? row.context : Context::task, text(SortKey::fields, profile.field_sets[row.fields]),
            profile.frames[row.frame].line, profile.frames[row.frame].address);
    };
    std::sort(rows_.begin(), rows_.end(), [&](const Row& a, const Row& b) {
        const auto size = [](const Row& row) { return std::tuple(row.total.size(), row.self.size(), row.calls); };
        if (size(a) != size(b)) return size(a) > size(b);
        // Most ties end here.
        const int by_name =
            uses(SortKey::symbol) ? profile.function_of(a.frame).name.compare(profile.function_of(b.frame).name) : 0;
        return by_name != 0 ? by_name < 0 : rank(a) < rank(b);
    });
}

void Table::order_by_time(size_t rows) {
    std::stable_sort(rows_.begin(), rows_.begin() + static_cast<ptrdiff_t>(rows),
                     [](const Row& a, const Row& b) { return a.interval < b.interval; });
}

std::string source_line(const Profile& profile, const Frame& frame) {
    return fmt::format("{}:{}", frame.file == 0 ? "??" : profile.source_files[frame.file], frame.line);
}

std::string Table::cell(const Row& row, SortKey key, bool brief) const {
    const Profile& profile = selection_.profile();
    const Thread& thread = profile.threads[row.thread];
    const Frame& frame = profile.frames[row.frame];
    const auto or_unknown = [](const std::string& name) { return name.empty() ? std::string(unknown_name) : name; };
    switch (key) {
        case SortKey::comm:
            return or_unknown(thread.comm);
        case SortKey::application:
            return or_unknown(thread.application);
        case SortKey::pid:
            return std::to_string(thread.pid);
        case SortKey::tid:
            return std::to_string(thread.tid);
        case SortKey::cpu:
            return std::to_string(static_cast<i32>(row.cpu));
        case SortKey::space:
            return std::string(space_name(profile.image_of(row.frame).space));
        case SortKey::image:
            return profile.image_of(row.frame).name;
        case SortKey::symbol:
            return brief ? selection_.names.brief(frame.function) : selection_.names.full(frame.function);
        case SortKey::srcline:
            return source_line(profile, frame);
        case SortKey::time:
            return fmt::format("{:.6f}", in_seconds(selection_.axis.value_or(TimeAxis()).start(row.interval)));
        case SortKey::wait:
            return brief && row.wait == WaitCause::none ? "" : std::string(text_of(row.wait).key);
        case SortKey::context:
            return std::string(name_of(row.context));
        case SortKey::fields:
            return "";
        case SortKey::address:
            return frame.address == no_address ? std::string(unknown_name) : fmt::format("{:#x}", frame.address);
    }
    return "";
}

size_t Table::count_above(double percent) const {
    const auto is_shown = [&](const Row& row) {
        return selection_.percent(inclusive_ ? row.total.size() : row.self.size()) >= percent;
    };
    return static_cast<size_t>(std::partition_point(rows_.begin(), rows_.end(), is_shown) - rows_.begin());
}

}  // namespace kprof::analysis
