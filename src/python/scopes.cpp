#include "python/scopes.hpp"

#include <set>
#include <vector>

#include "base/text.hpp"

namespace kprof::python {
namespace {

/// A logical line.
struct Statement {
    u32 line = 0;
    size_t indent = 0;
    /// Without its comments and the content of its strings.
    std::string text;
};

class Statements {
public:
    explicit Statements(std::string_view source) : rest_(source) {}

    std::optional<Statement> next() {
        while (!rest_.empty()) {
            const size_t indent = std::min(rest_.find_first_not_of(" \t\f"), rest_.size());
            Statement statement{line_, indent};
            rest_.remove_prefix(indent);
            read_to_end(statement.text);
            statement.text = std::string(trim(statement.text));
            if (!statement.text.empty()) return statement;
        }
        return std::nullopt;
    }

private:
    char take() {
        const char taken = rest_.empty() ? '\n' : rest_.front();
        rest_.remove_prefix(rest_.empty() ? 0 : 1);
        if (taken == '\r' && rest_.starts_with('\n')) return take();
        line_ += taken == '\n' ? 1 : 0;
        return taken;
    }

    void skip_string(char quote) {
        const std::string pair(2, quote);
        const bool is_long = rest_.starts_with(pair);
        rest_.remove_prefix(is_long ? 2 : 0);
        while (!rest_.empty()) {
            const char next = take();
            if (next == '\\') take();
            if (next == quote && (!is_long || rest_.starts_with(pair))) return rest_.remove_prefix(is_long ? 2 : 0);
        }
    }

    void read_to_end(std::string& text) {
        for (int depth = 0; !rest_.empty();) {
            const char next = take();
            if (next == '\n' && depth <= 0) return;
            if (next == '#') {
                rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
            } else if (next == '\\') {
                take();
            } else {
                text += next;
            }
            if (next == '"' || next == '\'') skip_string(next);
            depth += contains("([{", {&next, 1}) ? 1 : contains(")]}", {&next, 1}) ? -1 : 0;
        }
    }

    std::string_view rest_;
    u32 line_ = 1;
};

}  // namespace

Scopes::Scopes(std::string_view source) {
    struct Scope {
        size_t indent = 0;
        std::string prefix;
        std::set<std::string> globals;
    };
    std::vector<Scope> open;
    u32 first_decorator = 0;
    Statements statements(source);
    while (const std::optional<Statement> statement = statements.next()) {
        while (!open.empty() && open.back().indent >= statement->indent) open.pop_back();
        std::string prefix = open.empty() ? "" : open.back().prefix;
        std::string_view text = statement->text;
        std::string_view keyword = next_word(text);
        if (keyword == "async") keyword = next_word(text);
        if (keyword.starts_with('@') && first_decorator == 0) first_decorator = statement->line;
        if (keyword == "global" && !open.empty()) {
            for (const std::string_view name : split(text, ',')) open.back().globals.emplace(trim(name));
        }
        if (keyword == "def" || keyword == "class") {
            const std::string name(trim(text.substr(0, text.find_first_of("(:"))));
            const u32 decorated_at = std::exchange(first_decorator, 0);
            const std::string qualified = !open.empty() && open.back().globals.contains(name) ? name : prefix + name;
            definitions_[decorated_at != 0 ? decorated_at : statement->line] = {name, qualified};
            open.push_back({statement->indent, qualified + (keyword == "def" ? ".<locals>." : ".")});
            // What is among the parameters belongs to the outer scope, and can't be told from a body on the same line.
            const std::string_view head = text.substr(0, text.find("):"));
            if (!text.ends_with(':') && !contains(head, "lambda") && !contains(head, " for "))
                prefix = open.back().prefix;
        }
        if (prefixes_.empty() || prefixes_.rbegin()->second != prefix) prefixes_[statement->line] = prefix;
    }
}

std::string Scopes::qualify(const std::string& name, u32 first_line) const {
    if (name.starts_with('<') && name != "<module>") {
        const auto after = prefixes_.upper_bound(first_line);
        return after != prefixes_.begin() ? std::prev(after)->second + name : name;
    }
    const auto definition = definitions_.find(first_line);
    return definition != definitions_.end() && definition->second.name == name ? definition->second.qualified : name;
}

}  // namespace kprof::python
