#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"

namespace kprof::cli {

namespace exit_code {
constexpr int done = 0;
constexpr int regression = 1;
constexpr int failure = 2;
constexpr int wrong_build = 3;
constexpr int record_failure = 125;
}  // namespace exit_code

struct Option {
    /// 0 or "" where the option has no such form.
    char letter = 0;
    std::string name;
    /// Empty for a flag. Alternatives are spelled "a|b".
    std::string value;
    /// The first line is for --help and the shells; the manual has it all, with `literals` in bold.
    std::string help;
    std::function<void(const std::string&)> apply;
    /// Makes the value optional: the next word is taken as one only if this accepts it.
    std::function<bool(const std::string&)> claims;
    /// What a comma-separated value is made of, if that is known.
    std::vector<std::string> items;
    /// A position among the verb's groups, which the verb sets.
    size_t group = 0;

    [[nodiscard]] std::string summary() const { return help.substr(0, help.find('\n')); }
    [[nodiscard]] std::string spelling() const { return name.empty() ? std::string{'-', letter} : "--" + name; }
};

struct OptionGroup {
    std::string title;
    /// The manual page that describes these options for all verbs that share them; empty for the verb's own.
    std::string page;
};

/// One verb of the command line: its options, which also make its help, manual and completion, and what it does.
class Verb {
public:
    struct Description {
        std::string name;
        std::string summary;
        std::vector<std::string> usage;
        std::vector<std::string> examples;
        /// Options end at the first other word, which starts a command to run.
        bool takes_command = false;
        /// The words that its first argument is one of, if that is so.
        std::vector<std::string> actions;
    };

    Verb(Console& console, Description description);
    Verb(const Verb&) = delete;
    Verb& operator=(const Verb&) = delete;
    virtual ~Verb() = default;

    [[nodiscard]] const Description& description() const { return description_; }

    [[nodiscard]] const std::vector<Option>& options() const { return options_; }
    [[nodiscard]] const std::vector<OptionGroup>& groups() const { return groups_; }
    [[nodiscard]] std::string help() const;

    /// Returns the exit code.
    int execute(const std::vector<std::string>& words);
    [[nodiscard]] virtual int exit_code_for(const Error& error) const;

    /// For the options that are added from now on.
    void begin_group(OptionGroup group) { groups_.push_back(std::move(group)); }
    void add(Option option);
    /// One that other tools' users type, and that has nothing to do here.
    void add_ignored(char letter, std::string name, const std::string& reason);
    /// Those that every verb has.
    void add_common_options();
    void add_flag(char letter, std::string name, std::string help, bool& target, bool value = true);
    void add_text(char letter, std::string name, std::string value, std::string help, std::string& target);
    /// The value must be one of the choices.
    template <typename Value, typename Target>
    void add_choice(std::string name, std::string help, const std::vector<std::pair<std::string, Value>>& choices,
                    Target& target) {
        std::vector<std::string> names;
        names.reserve(choices.size());
        for (const auto& choice : choices) names.push_back(choice.first);
        add({0, std::move(name), join(names, "|"), std::move(help), [choices, names, &target](const std::string& word) {
                 target = choices[position_among(word, names)].second;
             }});
    }

protected:
    virtual int run(const std::vector<std::string>& arguments) = 0;

    /// Has `observer` told of each use of the options that have been added so far.
    void observe_options(const std::function<void(const std::string&)>& observer);

    Console& console_;

private:
    static size_t position_among(const std::string& word, const std::vector<std::string>& names);
    std::vector<std::string> parse(std::vector<std::string> words);
    [[noreturn]] void reject_option(const std::string& word) const;

    Description description_;
    std::vector<Option> options_;
    std::vector<OptionGroup> groups_{{"Options", ""}};
    bool wants_help_ = false;
};

/// Readers of option values. They throw for one that is out of range.
u64 positive_number(const std::string& word, u64 most = INT32_MAX);
double percentage(const std::string& word, double most = 100);
std::vector<u32> number_list(const std::string& word);

std::unique_ptr<Verb> make_record(Console& console);
std::unique_ptr<Verb> make_report(Console& console);
std::unique_ptr<Verb> make_browse(Console& console);
std::unique_ptr<Verb> make_top(Console& console);
std::unique_ptr<Verb> make_stat(Console& console);
std::unique_ptr<Verb> make_annotate(Console& console);
std::unique_ptr<Verb> make_diff(Console& console);
std::unique_ptr<Verb> make_gate(Console& console);
std::unique_ptr<Verb> make_export(Console& console);
std::unique_ptr<Verb> make_script(Console& console);
std::unique_ptr<Verb> make_session(Console& console);
std::unique_ptr<Verb> make_list(Console& console);
std::unique_ptr<Verb> make_info(Console& console);
std::unique_ptr<Verb> make_doctor(Console& console);

}  // namespace kprof::cli
