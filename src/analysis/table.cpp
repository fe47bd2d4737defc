#include "analysis/table.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "analysis/call_graph.hpp"
#include "base/error.hpp"
#include "base/hash_map.hpp"
#include "base/text.hpp"

namespace kprof::analysis {
namespace {

constexpr std::array<std::string_view, 10> key_names{"comm",  "pid",    "tid",     "cpu",     "space",
                                                     "image", "symbol", "srcline", "address", "application"};
constexpr u32 unassigned = ~u32{0};

/// Gives each distinct combination of the sort keys a row. Keys of the code and keys of the thread are numbered apart,
/// once for each frame and thread.
class Grouper {
public:
    Grouper(const FunctionNames& names, const std::vector<SortKey>& keys)
        : names_(names),
          profile_(names.profile()),
          frame_groups_(profile_.frames.size(), unassigned),
          thread_groups_(profile_.threads.size(), unassigned) {
        for (const SortKey key : keys) used_ |= 1U << static_cast<unsigned>(key);
        std::map<std::string_view, u32> numbers;
        for (const Image& image : profile_.images)
            image_groups_.push_back(numbers.try_emplace(image.name, numbers.size()).first->second);
    }

    size_t row_for(const Sample& sample, FrameId frame, std::vector<Row>& rows) {
        const WordPair key{pack(frame_group(frame), thread_group(sample.thread)), uses(SortKey::cpu) ? sample.cpu : 0};
        const auto [entry, is_new] = rows_.try_emplace(key, rows.size());
        if (is_new) rows.push_back({sample.thread, sample.cpu, frame});
        return entry->second;
    }

private:
    [[nodiscard]] bool uses(SortKey key) const { return (used_ >> static_cast<unsigned>(key) & 1) != 0; }
    template <typename Value>
    [[nodiscard]] Value if_used(SortKey key, Value value) const {
        return uses(key) ? value : Value();
    }

    u32 frame_group(FrameId id) {
        if (frame_groups_[id] != unassigned) return frame_groups_[id];
        const Frame& frame = profile_.frames[id];
        const ImageId image = profile_.functions[frame.function].image;
        // The same address means something else in another image.
        const bool by_image = uses(SortKey::image) || uses(SortKey::address);
        const u32 symbol =
            if_used(SortKey::symbol, by_image ? names_.identity(frame.function) : names_.symbol(frame.function));
        const u32 space = if_used(SortKey::space, static_cast<u32>(profile_.images[image].space));
        const u32 function = number(functions_, {pack(by_image ? image_groups_[image] : 0, symbol), space});
        const u32 line = number(lines_, {function, if_used(SortKey::srcline, pack(frame.file, frame.line))});
        return frame_groups_[id] = number(addresses_, {line, if_used(SortKey::address, frame.address)});
    }

    u32 thread_group(ThreadId id) {
        if (thread_groups_[id] != unassigned) return thread_groups_[id];
        const Thread& thread = profile_.threads[id];
        const Thread key{if_used(SortKey::pid, thread.pid), if_used(SortKey::tid, thread.tid),
                         if_used(SortKey::comm, thread.comm), if_used(SortKey::application, thread.application)};
        return thread_groups_[id] = threads_.try_emplace(key, threads_.size()).first->second;
    }

    static u32 number(WordPairMap<u32>& numbers, const WordPair& key) {
        return numbers.try_emplace(key, static_cast<u32>(numbers.size())).first->second;
    }

    const FunctionNames& names_;
    const Profile& profile_;
    unsigned used_ = 0;
    std::vector<u32> image_groups_, frame_groups_, thread_groups_;
    WordPairMap<u32> functions_, lines_, addresses_;
    std::map<Thread, u32> threads_;
    WordPairMap<size_t> rows_;
};

/// For a profile that has call counts in place of stacks.
void add_estimates(const Selection& selection, Grouper& grouper, std::vector<Row>& rows) {
    const Profile& profile = selection.profile();
    std::map<FunctionId, std::pair<const Sample*, FrameId>> places;
    for (const auto* samples : {&selection.samples, &selection.calls}) {
        for (const Sample* sample : *samples) {
            for (StackId stack = sample->stack; stack != empty_stack; stack = profile.stacks[stack].caller)
                places[selection.names.identity_of_frame(profile.leaf(stack))] = {sample, profile.leaf(stack)};
        }
    }
    for (const CallGraph::Node& node : call_graph(selection).nodes) {
        const auto place = places.find(node.function);
        if (place == places.end()) continue;
        const size_t row = grouper.row_for(*place->second.first, place->second.second, rows);
        rows[row].total += node.total;
    }
}

void add_inclusive(const Selection& selection, Grouper& grouper, std::vector<Row>& rows) {
    const Profile& profile = selection.profile();
    std::vector<const Sample*> last_counted;
    for (const Sample* sample : selection.samples) {
        StackId stack = sample->stack;
        do {
            if (profile.leaf(stack) == cut_frame && stack != sample->stack) continue;
            const size_t row = grouper.row_for(*sample, profile.leaf(stack), rows);
            last_counted.resize(rows.size());
            if (std::exchange(last_counted[row], sample) != sample) rows[row].total.add(*sample);
        } while ((stack = profile.stacks[stack].caller) != empty_stack);
    }
}

}  // namespace

std::string_view name_of(SortKey key) { return key_names[static_cast<size_t>(key)]; }

std::vector<SortKey> parse_sort_keys(std::string_view list) {
    // The last is the apps view's own.
    const std::vector<std::string> known(key_names.begin(), key_names.end() - 1);
    std::vector<SortKey> keys;
    for (const std::string& given : split_list(list)) {
        const std::string name = given == "dso" ? "image" : given == "sym" ? "symbol" : given;
        const auto index = static_cast<size_t>(std::find(known.begin(), known.end(), name) - known.begin());
        if (index == known.size())
            fail("there is no sort key '{}' (there are {}){}", name, join(known, ", "), suggest(name, known));
        if (std::count(keys.begin(), keys.end(), static_cast<SortKey>(index)) == 0)
            keys.push_back(static_cast<SortKey>(index));
    }
    if (keys.empty()) fail("--sort needs at least one key");
    return keys;
}

Table::Table(const Selection& selection, std::vector<SortKey> keys, bool inclusive)
    : selection_(selection), keys_(std::move(keys)), inclusive_(inclusive) {
    const Profile& profile = selection.profile();
    Grouper grouper(selection.names, keys_);
    for (const Sample* sample : selection.samples) {
        const size_t row = grouper.row_for(*sample, profile.leaf(sample->stack), rows_);
        rows_[row].self.add(*sample);
        rows_[row].samples.push_back(sample);
    }
    for (const Sample* call : selection.calls) {
        const size_t row = grouper.row_for(*call, profile.leaf(call->stack), rows_);
        rows_[row].calls = rows_[row].calls.value_or(0) + call->count;
    }
    const auto used = [this](SortKey key) { return std::find(keys_.begin(), keys_.end(), key) != keys_.end(); };
    if (inclusive) {
        const bool by_function = used(SortKey::symbol) && !used(SortKey::srcline) && !used(SortKey::address);
        const bool estimate = by_function && !selection.calls.empty() && !selection.has_stacks();
        (estimate ? add_estimates : add_inclusive)(selection, grouper, rows_);
    }

    // Ties go by name, so that the order doesn't depend on that of the samples or the files.
    const auto rank = [&](const Row& row) {
        const Function& function = profile.function_of(row.frame);
        const Thread& thread = profile.threads[row.thread];
        const auto text = [&](SortKey key, const std::string& value) {
            return used(key) ? std::string_view(value) : std::string_view();
        };
        return std::tuple(text(SortKey::symbol, function.name),
                          text(SortKey::image, profile.images[function.image].name), text(SortKey::comm, thread.comm),
                          used(SortKey::symbol) ? function.start : 0, used(SortKey::pid) ? thread.pid : 0,
                          used(SortKey::tid) ? thread.tid : 0, used(SortKey::cpu) ? row.cpu : 0,
                          profile.frames[row.frame].line, profile.frames[row.frame].address);
    };
    std::sort(rows_.begin(), rows_.end(), [&](const Row& a, const Row& b) {
        const auto size = [](const Row& row) { return std::tuple(row.total.weight, row.self.weight, row.calls); };
        return size(a) != size(b) ? size(a) > size(b) : rank(a) < rank(b);
    });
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
        case SortKey::address:
            return frame.address == no_address ? std::string(unknown_name) : fmt::format("{:#x}", frame.address);
    }
    return "";
}

size_t Table::count_above(double percent) const {
    const auto is_shown = [&](const Row& row) {
        return selection_.percent(inclusive_ ? row.total.weight : row.self.weight) >= percent;
    };
    return static_cast<size_t>(std::partition_point(rows_.begin(), rows_.end(), is_shown) - rows_.begin());
}

std::vector<std::pair<std::string, double>> split_by_kind(const Selection& selection) {
    const Profile& profile = selection.profile();
    std::vector<double> by_image(profile.images.size());
    for (const Sample* sample : selection.samples)
        by_image[profile.function_of(profile.leaf(sample->stack)).image] += sample->weight;
    std::vector<std::pair<std::string, double>> kinds{{"program", 0}, {"libraries", 0}, {"generated code", 0},
                                                      {"kernel", 0},  {"modules", 0},   {"unknown", 0}};
    for (size_t id = 0; id < by_image.size(); ++id) {
        const Image& image = profile.images[id];
        const bool is_shared = is_library(image.name) || image.kind == ImageKind::vdso;
        const size_t user_kind = image.name == unknown_name           ? 5
                                 : image.kind == ImageKind::anonymous ? 2
                                 : is_shared                          ? 1
                                                                      : 0;
        kinds[image.space == Space::kernel ? 3 : image.space == Space::module ? 4 : user_kind].second += by_image[id];
    }
    std::erase_if(kinds, [](const auto& kind) { return kind.second == 0; });
    return kinds;
}

}  // namespace kprof::analysis
