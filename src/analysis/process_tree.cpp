#include "analysis/process_tree.hpp"

#include <map>

namespace kprof::analysis {
namespace {

/// They come in the order of their runs. An id that returns under another name is taken for another process.
std::vector<ProcessLife> joined_across_parts(std::vector<ProcessLife> lives) {
    std::vector<ProcessLife> joined;
    std::map<i32, size_t> latest;
    for (ProcessLife& life : lives) {
        const auto known = latest.find(life.pid);
        if (known == latest.end() || joined[known->second].comm != life.comm) {
            latest[life.pid] = joined.size();
            joined.emplace_back(std::move(life)).run = 0;
            continue;
        }
        ProcessLife& whole = joined[known->second];
        whole.start = std::min(whole.start, life.start);
        whole.end = std::max(whole.end, life.end);
        whole.cpu_time += life.cpu_time;
    }
    return joined;
}

std::vector<ProcessLife> lives_seen_in_samples(const Selection& selection) {
    const Profile& profile = selection.profile();
    const auto timer = std::find_if(profile.events.begin(), profile.events.end(),
                                    [](const Event& event) { return event.follows_cpu_time() && event.is_time(); });
    std::map<std::pair<RunId, i32>, std::pair<ProcessLife, double>> seen;
    for (const Sample& sample : profile.samples) {
        const Thread& thread = profile.threads[sample.thread];
        const i32 pid = thread.pid_or_tid();
        auto& [life, cpu_time] =
            seen.try_emplace({sample.run, pid}, ProcessLife{sample.run, pid, -1, "", {}, sample.time}, 0).first->second;
        life.start = std::min(life.start, sample.time);
        if (const u64 end = sample.end(profile.events[sample.event]); end > life.end) {
            life.end = end;
            life.comm = thread.application;
        }
        if (sample.event == timer - profile.events.begin()) cpu_time += sample.weight;
        life.cpu_time = static_cast<u64>(std::clamp(cpu_time / 1000, 0.0, 0x1p62));
    }
    std::vector<ProcessLife> lives;
    lives.reserve(seen.size());
    for (auto& [key, entry] : seen) lives.push_back(std::move(entry.first));
    return profile.is_of_parts() ? joined_across_parts(std::move(lives)) : lives;
}

class TreeBuilder {
public:
    explicit TreeBuilder(const Selection& selection) : selection_(selection) {
        const Profile& profile = selection.profile();
        for (ProcessLife& life :
             profile.processes.empty() ? lives_seen_in_samples(selection) : std::vector(profile.processes))
            nodes_.push_back({std::move(life)});
        std::stable_sort(nodes_.begin(), nodes_.end(), [](const ProcessNode& a, const ProcessNode& b) {
            return std::pair(a.life.start, a.life.pid) < std::pair(b.life.start, b.life.pid);
        });
        for (size_t id = 0; id < nodes_.size(); ++id)
            positions_[{nodes_[id].life.run, nodes_[id].life.pid, nodes_[id].life.start}] = id;
        const bool is_one_run = profile.processes.empty() && profile.is_of_parts();
        for (const Sample* sample : selection.samples) {
            if (const auto id =
                    find(is_one_run ? 0 : sample->run, profile.threads[sample->thread].pid_or_tid(), sample->time))
                nodes_[*id].amount.add(*sample);
        }
    }

    std::vector<ProcessNode> build() {
        const size_t root = nodes_.size();
        std::vector<std::vector<size_t>> children(root + 1);
        std::vector<bool> is_shown(root + 1);
        std::vector<size_t> parents;
        parents.reserve(root);
        for (const ProcessNode& node : nodes_)
            parents.push_back(find(node.life.run, node.life.parent, node.life.start).value_or(root));
        break_cycles(parents);
        for (size_t id = 0; id < root; ++id) {
            children[parents[id]].push_back(id);
            for (size_t shown = id; is_wanted(nodes_[id]) && shown != root && !is_shown[shown]; shown = parents[shown])
                is_shown[shown] = true;
        }
        std::vector<ProcessNode> tree;
        for (std::vector<size_t> waiting(children[root].rbegin(), children[root].rend()); !waiting.empty();) {
            const size_t id = waiting.back();
            waiting.pop_back();
            if (!is_shown[id]) continue;
            for (const size_t child : children[id]) nodes_[child].depth = nodes_[id].depth + 1;
            waiting.insert(waiting.end(), children[id].rbegin(), children[id].rend());
            tree.push_back(std::move(nodes_[id]));
        }
        return tree;
    }

private:
    /// The process that had this id at that time, or else the first to have it.
    [[nodiscard]] std::optional<size_t> find(RunId run, i32 pid, u64 time) const {
        const auto is_of_pid = [&](auto entry) {
            return std::get<0>(entry->first) == run && std::get<1>(entry->first) == pid;
        };
        const auto later = positions_.upper_bound({run, pid, time});
        if (later != positions_.begin() && is_of_pid(std::prev(later))) return std::prev(later)->second;
        return later != positions_.end() && is_of_pid(later) ? std::optional(later->second) : std::nullopt;
    }

    /// Only ids that were given out again, or a damaged trace, can make one.
    static void break_cycles(std::vector<size_t>& parents) {
        const size_t root = parents.size();
        std::vector<size_t> visited_from(root, root);
        for (size_t first = 0; first < root; ++first) {
            size_t id = first;
            for (; id != root && visited_from[id] == root; id = parents[id]) visited_from[id] = first;
            if (id != root && visited_from[id] == first) parents[id] = root;
        }
    }

    [[nodiscard]] bool is_wanted(const ProcessNode& node) const {
        if (selection_.is_filtered) return node.amount.samples > 0 || node.amount.weight != 0;
        return node.life.start < selection_.window.until && node.life.end >= selection_.window.from;
    }

    const Selection& selection_;
    std::vector<ProcessNode> nodes_;
    std::map<std::tuple<RunId, i32, u64>, size_t> positions_;
};

}  // namespace

std::vector<ProcessNode> process_tree(const Selection& selection) { return TreeBuilder(selection).build(); }

}  // namespace kprof::analysis
