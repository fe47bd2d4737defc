#include "binary/demangle.hpp"

#include <cxxabi.h>
#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "base/text.hpp"

namespace kprof::binary {
namespace {

using Text = std::unique_ptr<char, decltype(&std::free)>;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) { return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// Just past the bracket that closes the one at `open`, or npos.
size_t past_group(std::string_view name, size_t open) {
    std::string expected;
    for (size_t i = open; i < name.size(); ++i) {
        const char c = name[i];
        // Inside parentheses, < and > may be operators.
        const bool angles_count = expected.empty() || expected.back() != ')';
        const size_t kind = std::string_view("([{<").find(c);
        if (kind != std::string_view::npos && (c != '<' || angles_count)) {
            expected += ")]}>"[kind];
        } else if (!expected.empty() && c == expected.back() && (c != '>' || name[i - 1] != '-')) {
            expected.pop_back();
            if (expected.empty()) return i + 1;
        }
    }
    return std::string_view::npos;
}

/// The length of "operator<<" or the like at the start of `rest`, or 0.
size_t operator_length(std::string_view rest) {
    constexpr std::string_view keyword = "operator";
    if (!rest.starts_with(keyword) || rest.size() == keyword.size() || is_word(rest[keyword.size()])) return 0;
    const std::string_view after = rest.substr(keyword.size());
    if (after.starts_with("()") || after.starts_with("[]")) return keyword.size() + 2;
    if (after.starts_with(' ')) return std::min(rest.find('('), rest.size());
    return std::min(rest.find_first_not_of("+-*/%^&|~!=<>,", keyword.size()), rest.size());
}

std::string_view without_rust_hash(std::string_view name) {
    constexpr size_t length = 19;
    const bool hashed = name.size() > length && name.substr(name.size() - length, 3) == "::h" &&
                        parse_unsigned(name.substr(name.size() - 16), 16);
    return hashed ? name.substr(0, name.size() - length) : name;
}

/// Go's "(*T).f", Python's "f (file.py:3)" and the labels of JIT compilers are neither.
bool is_cpp_or_rust(std::string_view name) {
    const std::string_view head = name.substr(0, std::min(name.find('('), name.find("operator")));
    if (head.find_first_of("`|/\"=.") != std::string_view::npos) return false;
    if (contains(name, "::")) return true;
    if (head.ends_with(' ') && name.substr(head.size()).starts_with('(') && !head.ends_with("decltype ")) return false;
    return name.ends_with(')') || contains(name, ") const") || contains(name, ") &") || contains(name, ") [clone") ||
           name.ends_with(")@plt");
}

/// Copies a name from left to right, and decides for each bracketed group what is left of it.
class Shortener {
public:
    explicit Shortener(std::string_view name) : name_(name) {}

    /// Nothing if the brackets don't balance, or nothing is left.
    std::optional<std::string> run() {
        constexpr std::string_view anonymous = "(anonymous namespace)";
        while (position_ < name_.size()) {
            const std::string_view rest = name_.substr(position_);
            const bool starts_word = position_ == 0 || !is_word(name_[position_ - 1]);
            if (const size_t length = starts_word ? operator_length(rest) : 0; length != 0) {
                replace(length + (rest.substr(length).starts_with(" <") ? 1 : 0), rest.substr(0, length));
            } else if (rest.starts_with(anonymous)) {
                replace(anonymous.size(), "(anon)");
            } else if (contains("([{<", rest.substr(0, 1))) {
                const size_t end = past_group(name_, position_);
                if (end == std::string_view::npos) return std::nullopt;
                take_group(rest.substr(0, end - position_));
            } else if (rest.front() == ' ' && past_parameters_) {
                skip_qualifier();
            } else {
                replace(1, rest.substr(0, 1));
            }
        }
        return trim(brief_).empty() ? std::nullopt : std::optional(std::string(trim(brief_)));
    }

private:
    void replace(size_t length, std::string_view text) {
        position_ += length;
        brief_ += text;
    }

    void skip_qualifier() {
        for (++position_; position_ < name_.size() && (is_word(name_[position_]) || name_[position_] == '&');)
            ++position_;
    }

    void take_group(std::string_view group) {
        if (group.front() == '(') {
            drop_return_type();
        } else if (group.starts_with("{lambda(")) {
            brief_ += "{lambda" + std::string(group.substr(group.rfind(')') + 1));
        } else if (group.starts_with("[clone ")) {
            brief_ += group.substr(7, group.size() - 8);
        } else if (group.front() == '<' && position_ == 0) {
            // Rust's "<Type as Trait>::method".
            brief_ += "<" + shorten(group.substr(1, std::min<size_t>(group.size() - 2, 1024))) + ">";
        } else if (group.front() == '<') {
            if (brief_.ends_with("::")) brief_.resize(brief_.size() - 2);
        } else if (!group.starts_with("[abi:")) {
            brief_ += group;
        }
        after_template_ = group.front() == '<';
        position_ += group.size();
    }

    /// Only templates have their return type spelled, and it ends at the last space before the name.
    void drop_return_type() {
        if (brief_.ends_with("decltype ")) return brief_.clear();
        const size_t space = brief_.rfind(' ', brief_.find("operator"));
        if (!past_parameters_ && after_template_ && space != std::string::npos) brief_.erase(0, space + 1);
        past_parameters_ = true;
    }

    std::string_view name_;
    size_t position_ = 0;
    std::string brief_;
    bool past_parameters_ = false;
    bool after_template_ = false;
};

bool is_ocaml(std::string_view name) {
    return name.size() > 5 && name.starts_with("caml") && name[4] >= 'A' && name[4] <= 'Z' &&
           (contains(name, "__") || contains(name, "."));
}

std::string demangle_ocaml(std::string_view name) {
    std::string plain;
    for (name.remove_prefix(4); !name.empty();) {
        const auto code =
            name.starts_with('$') && name.size() >= 3 ? parse_unsigned(name.substr(1, 2), 16) : std::nullopt;
        const bool separates = name.starts_with("__");
        plain += code ? static_cast<char>(*code) : separates ? '.' : name.front();
        name.remove_prefix(code ? 3 : separates ? 2 : 1);
    }
    return plain;
}

/// The number that OCaml's compiler gives each function changes with any edit above it.
std::string_view without_ocaml_stamp(std::string_view name) {
    const size_t last = name.find_last_not_of("0123456789");
    return last + 1 < name.size() && last != std::string_view::npos && name[last] == '_' ? name.substr(0, last) : name;
}

std::string demangle_one(std::string_view name) {
    constexpr size_t longest = 16'384;
    const std::string mangled(without_version(name));
    const std::string version(name.substr(mangled.size()));
    if (is_ocaml(mangled)) return demangle_ocaml(mangled) + version;
    if (!name.starts_with('_') || name.size() > longest) return std::string(name);
    // Rust first, because its older names also parse as C++.
    Text plain(name.starts_with("_D") ? dlang_demangle(mangled.c_str(), DMGL_DLANG) : rust_demangle(mangled.c_str(), 0),
               std::free);
    if (!plain && name.starts_with("_Z")) plain.reset(abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr));
    return plain ? plain.get() + version : std::string(name);
}

/// An inlined function that has namesakes ends in its place, as " (file.c:12)".
size_t start_of_place(std::string_view name) {
    const size_t start = name.ends_with(')') ? name.rfind(" (") : std::string_view::npos;
    const size_t colon = name.rfind(':');
    return start != std::string_view::npos && colon != std::string_view::npos && colon > start &&
                   parse_unsigned(name.substr(colon + 1, name.size() - colon - 2))
               ? start
               : name.size();
}

std::string shorten_one(std::string_view whole) {
    std::string_view name = whole.substr(0, start_of_place(whole));
    const std::string place(whole.substr(name.size()));
    if (!is_cpp_or_rust(name)) return std::string(whole);
    name = without_rust_hash(name);
    return Shortener(name).run().value_or(std::string(name)) + place;
}

}  // namespace

std::vector<std::string_view> alternatives(std::string_view name) {
    std::vector<std::string_view> parts;
    for (size_t end = 0; (end = name.find(alternative_mark)) != std::string_view::npos;
         name.remove_prefix(end + alternative_mark.size()))
        parts.push_back(name.substr(0, end));
    parts.push_back(name);
    return parts;
}

std::string join_alternatives(std::vector<std::string> names) {
    constexpr size_t most = 8;
    if (names.size() > most) {
        names[most - 1] = std::to_string(names.size() - most + 1) + " more";
        names.resize(most);
    }
    return join(names, alternative_mark);
}

std::string demangle(const std::string& name) {
    if (!contains(name, alternative_mark)) return demangle_one(name);
    std::vector<std::string> parts;
    for (const std::string_view part : alternatives(name)) parts.push_back(demangle_one(part));
    return join(parts, alternative_mark);
}

std::string shorten(std::string_view name) {
    if (!contains(name, alternative_mark)) return shorten_one(name);
    std::vector<std::string> parts;
    for (const std::string_view part : alternatives(name)) {
        std::string brief = shorten_one(part);
        if (std::find(parts.begin(), parts.end(), brief) == parts.end()) parts.push_back(std::move(brief));
    }
    return join(parts, alternative_mark);
}

std::vector<std::string> spellings(const std::string& name) {
    std::vector<std::string> all;
    for (const std::string_view part : alternatives(name)) {
        const std::string full = demangle_one(part.substr(0, start_of_place(part)));
        all.insert(all.end(), {std::string(part), full, shorten_one(full)});
        if (is_ocaml(part)) all.emplace_back(without_ocaml_stamp(full));
        if (part.starts_with("_D")) all.push_back(full.substr(0, full.rfind('(')));
    }
    return all;
}

std::string without_clone_suffix(std::string_view name) {
    constexpr std::array<std::string_view, 10> kinds{"isra", "constprop", "part",       "cold",        "lto_priv",
                                                     "llvm", "clone",     "localalias", "specialized", "__uniq"};
    if (contains(name, alternative_mark)) return std::string(name);
    if (is_ocaml(name)) return std::string(without_ocaml_stamp(name));
    for (size_t dot = name.find('.', 1); dot != std::string_view::npos; dot = name.find('.', dot + 1)) {
        const auto parts = split(name.substr(dot), '.');
        const auto is_kind = [&](std::string_view part) {
            return std::find(kinds.begin(), kinds.end(), part) != kinds.end();
        };
        const auto fits = [&](std::string_view part) {
            return is_kind(part) || std::all_of(part.begin(), part.end(), is_digit);
        };
        if (!parts.empty() && is_kind(parts.front()) && std::all_of(parts.begin(), parts.end(), fits))
            return std::string(name.substr(0, dot));
    }
    return std::string(name);
}

}  // namespace kprof::binary
