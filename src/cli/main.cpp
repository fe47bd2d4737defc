#include <fcntl.h>
#include <unistd.h>

#include "base/heap.hpp"
#include "cli/habits.hpp"
#include "cli/option_table.hpp"
#include "cli/sudden_ends.hpp"
#include "cli/verb.hpp"

namespace kprof::cli {
namespace {

using Verbs = std::vector<std::unique_ptr<Verb>>;

Verbs make_verbs(Console& console) {
    Verbs verbs;
    for (const auto make : {make_record, make_report, make_browse, make_top, make_stat, make_annotate, make_diff,
                            make_gate, make_export, make_script, make_session, make_info, make_list, make_doctor}) {
        verbs.push_back(make(console));
        verbs.back()->add_common_options();
    }
    return verbs;
}

std::string overview(const Verbs& verbs) {
    std::string text =
        "kprof shows where the time goes: your program, a library, a driver or the kernel.\n\nUsage:\n  kprof VERB "
        "[OPTIONS]\n\nVerbs:\n";
    for (const auto& verb : verbs)
        text += fmt::format("  {:<10}{}\n", verb->description().name, verb->description().summary);
    return text + R"(
Examples:
  kprof record -- ./app
  kprof report -g
  kprof browse
  sudo kprof top
  kprof annotate hot_function
  kprof diff --run ./app-old ./app-new
  kprof gate main

`kprof VERB --help` describes a verb, and `kprof --version` prints the version.
)";
}

/// A closed standard stream would hand its number to the next file opened, and that file would get the stream's text.
void occupy_standard_streams() {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
        if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
    }
}

std::optional<std::string> answer_about_kprof(const std::string& word, const Verbs& verbs) {
    if (word == "--help" || word == "-h" || word == "help") return overview(verbs);
    if (word == "--version" || word == "version") return "kprof " KPROF_VERSION "\n";
    if (word == "--option-table") return option_table(verbs);
    return std::nullopt;
}

Verb& find_verb(const std::string& name, const Verbs& verbs) {
    std::vector<std::string> known;
    for (const auto& verb : verbs) {
        if (known.emplace_back(verb->description().name) == name) return *verb;
    }
    for (const Habit& habit : habits()) {
        const auto theirs = split(habit.verbs, ' ');
        if (std::find(theirs.begin(), theirs.end(), name) != theirs.end())
            fail("there is no verb '{}'; {}", name, habit.advice);
    }
    const std::string nearest = suggest(name, known);
    fail("there is no verb '{}'{}", name, nearest.empty() ? "; see `kprof --help`" : nearest);
}

int run(std::vector<std::string> words) {
    Console console;
    const Verbs verbs = make_verbs(console);
    Verb* verb = nullptr;
    try {
        if (words.size() == 2 && words.front() == "help") words = {words.back(), "--help"};
        // These may also come before the verb.
        const auto first = std::find_if(words.begin(), words.end(), [](const std::string& word) {
            return word != "--no-pager" && !word.starts_with("--color=");
        });
        if (first == words.end()) fail("a verb is needed, such as `kprof record -- ./app`; see `kprof --help`");
        const std::string name = *first;
        words.erase(first);
        if (const auto text = answer_about_kprof(name, verbs)) {
            console.print(*text, Console::Paging::never);
            return exit_code::done;
        }
        verb = &find_verb(name, verbs);
        explain_sudden_ends(verb->exit_code_for(Error("")));
        return verb->execute(words);
    } catch (const Error& error) {
        console.say(error.what());
        return verb != nullptr ? verb->exit_code_for(error) : exit_code::failure;
    } catch (const std::exception& error) {
        console.say(describe(error));
        return verb != nullptr ? verb->exit_code_for(Error(error.what())) : exit_code::failure;
    }
}

}  // namespace
}  // namespace kprof::cli

int main(int count, char** arguments) {
    kprof::arrange_heap();
    kprof::cli::occupy_standard_streams();
    kprof::cli::explain_sudden_ends(kprof::cli::exit_code::failure);
    return kprof::cli::run({arguments + 1, arguments + count});
}
