#include <map>

#include "base/hash_map.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "formats/writers.hpp"

namespace kprof::formats {
namespace {

/// The lines as a tree of their labels, which takes far less memory than their text.
class FoldedLines {
public:
    explicit FoldedLines(const analysis::Selection& selection)
        : names_(selection.names),
          profile_(selection.profile()),
          function_labels_(profile_.functions.size(), no_label),
          thread_nodes_(profile_.threads.size()),
          known_stacks_(profile_.stacks.size()) {}

    void add(const Sample& sample, double amount) {
        const u32 root = node_of_thread(sample.thread);
        u32 node = root;
        for (StackId stack = sample.stack; stack != empty_stack; stack = profile_.stacks[stack].caller) {
            if (known_stacks_[stack].node != 0 && known_stacks_[stack].root == root) {
                node = known_stacks_[stack].node;
                break;
            }
            missing_.push_back(stack);
        }
        if (sample.stack == empty_stack) node = child_of(root, label_of_function(unknown_function));
        for (; !missing_.empty(); missing_.pop_back()) {
            node = child_of(node, label_of_function(profile_.frames[profile_.leaf(missing_.back())].function));
            known_stacks_[missing_.back()] = {root, node};
        }
        nodes_[node].amount = std::max(nodes_[node].amount, 0.0) + amount;
    }

    /// In the order that sorting the lines would give: "a 1" comes before "a b 1", and that before "a;b 1".
    void write(OutputStream& out) const {
        struct Piece {
            std::string text;
            u32 node = 0;
            size_t prefix = 0;
        };
        std::string line;
        std::vector<Piece> waiting;
        const auto offer_children = [&](u32 parent) {
            const auto siblings = static_cast<ptrdiff_t>(waiting.size());
            for (u32 child = nodes_[parent].first_child; child != 0; child = nodes_[child].next_sibling) {
                const std::string& label = *labels_[nodes_[child].label];
                if (nodes_[child].amount >= 0) waiting.push_back({label + ' ', child, line.size()});
                if (nodes_[child].first_child != 0) waiting.push_back({label + ';', child, line.size()});
            }
            std::sort(waiting.begin() + siblings, waiting.end(),
                      [](const Piece& a, const Piece& b) { return a.text > b.text; });
        };
        for (offer_children(0); !waiting.empty();) {
            const Piece piece = std::move(waiting.back());
            waiting.pop_back();
            line.resize(piece.prefix);
            line += piece.text;
            if (line.back() == ';') {
                offer_children(piece.node);
            } else {
                out << line << format_number(nodes_[piece.node].amount) << "\n";
            }
        }
    }

private:
    static constexpr u32 no_label = ~u32{0};
    struct Node {
        u32 label = 0;
        u32 first_child = 0;
        u32 next_sibling = 0;
        /// Negative where no line ends.
        double amount = -1;
    };
    /// Where a stack led under the last command that it was met with.
    struct KnownStack {
        u32 root = 0;
        u32 node = 0;
    };

    u32 label_for(const std::string& name, std::string_view mark = "") {
        std::string text = printable(name).append(mark);
        std::replace(text.begin(), text.end(), ';', ':');
        const auto [entry, is_new] = label_numbers_.try_emplace(std::move(text), static_cast<u32>(labels_.size()));
        if (is_new) labels_.push_back(&entry->first);
        return entry->second;
    }

    u32 label_of_function(FunctionId function) {
        u32& label = function_labels_[function];
        if (label != no_label) return label;
        const Image& image = names_.image(function);
        // "[JIT]" alone is the image of frames that came with that mark.
        return label = label_for(names_.full(function), image.space != Space::user ? "_[k]"
                                                        : image.name == "[JIT]"    ? "_[j]"
                                                                                   : "");
    }

    u32 node_of_thread(ThreadId thread) {
        if (thread != unknown_thread && thread_nodes_[thread] == 0)
            thread_nodes_[thread] = child_of(0, label_for(profile_.threads[thread].comm));
        return thread_nodes_[thread];
    }

    u32 child_of(u32 parent, u32 label) {
        // Most nodes have one child, which is found without the index.
        const u32 sibling = nodes_[parent].first_child;
        if (sibling != 0) {
            if (nodes_[sibling].label == label) return sibling;
            if (const auto known = older_children_.find(pack(parent, label)); known != older_children_.end())
                return known->second;
            older_children_[pack(parent, nodes_[sibling].label)] = sibling;
        }
        nodes_.push_back({label, 0, sibling});
        return nodes_[parent].first_child = static_cast<u32>(nodes_.size() - 1);
    }

    const analysis::FunctionNames& names_;
    const Profile& profile_;
    std::map<std::string, u32> label_numbers_;
    std::vector<const std::string*> labels_;
    std::vector<u32> function_labels_;
    std::vector<u32> thread_nodes_;
    std::vector<KnownStack> known_stacks_;
    std::vector<StackId> missing_;
    /// The first is the root.
    std::vector<Node> nodes_{1};
    WordMap<u32> older_children_;
};

}  // namespace

void write_folded(OutputStream& out, const analysis::Selection& selection, Count count) {
    FoldedLines lines(selection);
    for (const Sample* sample : selection.samples)
        lines.add(*sample, count == Count::weight ? sample->weight : sample->count);
    lines.write(out);
}

}  // namespace kprof::formats
