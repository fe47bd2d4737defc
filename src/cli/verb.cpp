#include "cli/verb.hpp"

#include <getopt.h>

#include <algorithm>

namespace kprof::cli {
namespace {

/// getopt reports the long form of an option as this plus its position.
constexpr int first_long_code = 256;

std::string help_line(const Option& option) {
    constexpr size_t column = 30;
    std::string forms =
        option.letter == 0 ? "    " : fmt::format("-{}{}", option.letter, option.name.empty() ? "" : ", ");
    if (!option.name.empty()) forms += "--" + option.name;
    if (!option.value.empty()) forms += option.claims ? " [" + option.value + "]" : " " + option.value;
    std::string text = "  " + forms;
    const std::string wrapped = render::Style{.width = 100 - column}.wrap(option.summary());
    size_t used = text.size();
    if (used + 2 > column) text += '\n';
    for (const std::string_view line : split(wrapped, '\n')) {
        text += std::string(used + 2 > column ? column : column - used, ' ') + std::string(line) + '\n';
        used = 0;
    }
    return text;
}

}  // namespace

Verb::Verb(Console& console, Description description) : console_(console), description_(std::move(description)) {}

void Verb::add(Option option) {
    option.group = groups_.size() - 1;
    options_.push_back(std::move(option));
}

void Verb::add_ignored(char letter, std::string name, const std::string& reason) {
    add({letter, std::move(name), "", "Changes nothing: " + reason, [](const std::string& /*word*/) {}});
}

void Verb::add_flag(char letter, std::string name, std::string help, bool& target, bool value) {
    add({letter, std::move(name), "", std::move(help), [&target, value](const std::string&) { target = value; }});
}

void Verb::add_text(char letter, std::string name, std::string value, std::string help, std::string& target) {
    add({letter, std::move(name), std::move(value), std::move(help), [&target](const std::string& word) {
             if (word.empty()) fail("the value is empty");
             target = word;
         }});
}

size_t Verb::position_among(const std::string& word, const std::vector<std::string>& names) {
    const auto found = std::find(names.begin(), names.end(), word);
    if (found == names.end()) fail("'{}' is not one of {}{}", word, join(names, ", "), suggest(word, names));
    return static_cast<size_t>(found - names.begin());
}

void Verb::observe_options(const std::function<void(const std::string&)>& observer) {
    for (Option& option : options_) {
        option.apply = [observer, spelling = option.spelling(), apply = option.apply](const std::string& word) {
            apply(word);
            observer(word.empty() ? spelling : fmt::format("{} {}", spelling, word));
        };
    }
}

void Verb::add_common_options() {
    using Colour = Console::Colour;
    begin_group({"General", "kprof"});
    add_choice<Colour>("color", "When to use colour (default: on a terminal, unless NO_COLOR is set)",
                       {{"auto", Colour::automatic}, {"always", Colour::always}, {"never", Colour::never}},
                       console_.colour);
    add_flag(0, "no-pager", "Don't send the output through PAGER", console_.use_pager, false);
    add_flag('v', "verbose", "Say which binaries and debug files were used, and why others weren't", console_.verbose);
    add_flag('h', "help", "Show the verb's options and examples", wants_help_);
}

std::string Verb::help() const {
    std::string text = description_.summary + ".\n\nUsage:\n";
    for (const std::string& form : description_.usage) text += fmt::format("  kprof {} {}\n", description_.name, form);
    std::optional<size_t> group;
    for (const Option& option : options_) {
        if (std::exchange(group, option.group) != option.group)
            text += fmt::format("\n{}:\n", groups_[option.group].title);
        text += help_line(option);
    }
    text += "\nExamples:\n";
    for (const std::string& example : description_.examples) text += "  " + example + '\n';
    return text + fmt::format("\nThe manual has more: man kprof-{}\n", description_.name);
}

void Verb::reject_option(const std::string& word) const {
    std::vector<std::string> known;
    for (const Option& option : options_) {
        // A near spelling with or without "no-" would do the opposite.
        if (option.spelling().starts_with("--no") == word.starts_with("--no")) known.push_back(option.spelling());
    }
    const std::string nearest = word.size() > 2 ? suggest(word, known) : "";
    fail("{} has no option {}{}", description_.name, word,
         nearest.empty() ? fmt::format("; see `kprof {} --help`", description_.name) : nearest);
}

std::vector<std::string> Verb::parse(std::vector<std::string> words) {
    std::string letters = description_.takes_command ? "+:" : "-:";
    std::vector<option> names;
    for (size_t i = 0; i < options_.size(); ++i) {
        const Option& own = options_[i];
        const int colons = own.value.empty() ? no_argument : own.claims ? optional_argument : required_argument;
        if (own.letter != 0) letters += own.letter + std::string(static_cast<size_t>(colons), ':');
        if (!own.name.empty())
            names.push_back({own.name.c_str(), colons, nullptr, first_long_code + static_cast<int>(i)});
    }
    names.push_back({});
    words.insert(words.begin(), description_.name);
    std::vector<char*> argv;
    argv.reserve(words.size());
    for (std::string& word : words) argv.push_back(word.data());

    std::vector<std::string> arguments;
    for (size_t next = 1;; next = static_cast<size_t>(optind)) {
        const int code =
            getopt_long(static_cast<int>(argv.size()), argv.data(), letters.c_str(), names.data(), nullptr);
        if (code == -1) break;
        const std::string given = words[next].starts_with("--") ? words[next].substr(0, words[next].find('='))
                                                                : std::string{'-', static_cast<char>(optopt)};
        if (code == ':') fail("{} needs a value; see `kprof {} --help`", given, description_.name);
        if (code == '?') reject_option(given);
        if (code == 1) {
            arguments.emplace_back(optarg);
            continue;
        }
        const bool is_long = code >= first_long_code;
        const Option& found = is_long ? options_[static_cast<size_t>(code - first_long_code)]
                                      : *std::find_if(options_.begin(), options_.end(),
                                                      [code](const Option& own) { return own.letter == code; });
        // An abbreviation that works today could stop working when an option is added.
        if (is_long && given != found.spelling()) reject_option(given);
        const auto following = static_cast<size_t>(optind);
        const bool takes_next =
            optarg == nullptr && found.claims && following < words.size() && found.claims(words[following]);
        optind += takes_next ? 1 : 0;
        try {
            found.apply(takes_next ? words[following] : optarg != nullptr ? optarg : "");
        } catch (const Error& error) {
            fail("{}: {}", is_long ? given : std::string{'-', found.letter}, error.what());
        }
    }
    arguments.insert(arguments.end(), words.begin() + optind, words.end());
    return arguments;
}

int Verb::execute(const std::vector<std::string>& words) {
    const std::vector<std::string> arguments = parse(words);
    if (!wants_help_) return run(arguments);
    console_.print(help(), Console::Paging::never);
    return exit_code::done;
}

int Verb::exit_code_for(const Error& error) const {
    return error.kind() == Error::Kind::wrong_build ? exit_code::wrong_build : exit_code::failure;
}

u64 positive_number(const std::string& word, u64 most) {
    const auto number = parse_unsigned(word);
    if (!number || *number == 0 || *number > most) fail("'{}' is not a whole number from 1 to {}", word, most);
    return *number;
}

double percentage(const std::string& word, double most) {
    const auto number = parse_real(word.ends_with('%') ? word.substr(0, word.size() - 1) : word);
    if (!number || *number < 0 || *number > most) fail("'{}' is not a percentage from 0 to {}", word, most);
    return *number;
}

std::vector<u32> number_list(const std::string& word) {
    const auto numbers = parse_ranges(word);
    if (!numbers) fail("'{}' is not a list of numbers such as 1,4-7", word);
    return *numbers;
}

}  // namespace kprof::cli
