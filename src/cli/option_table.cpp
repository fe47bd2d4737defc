#include "cli/option_table.hpp"

#include "cli/habits.hpp"
#include "render/json.hpp"

namespace kprof::cli {

std::string option_table(const std::vector<std::unique_ptr<Verb>>& verbs) {
    render::Json table;
    for (const auto& verb : verbs) {
        const Verb::Description& description = verb->description();
        render::Json& entry = table["verbs"][description.name] = {{"summary", description.summary},

                                                                  {"actions", description.actions}};
        for (const Option& option : verb->options()) {
            entry["options"].push_back({{"letter", std::string(option.letter != 0 ? 1 : 0, option.letter)},
                                        {"name", option.name},
                                        {"value", option.value},
                                        {"value_is_optional", static_cast<bool>(option.claims)},
                                        {"items", option.items},
                                        {"help", option.help},
                                        {"group", verb->groups()[option.group].title},
                                        {"page", verb->groups()[option.group].page}});
        }
    }
    for (const Habit& habit : habits()) table["habits"][std::string(habit.verbs)] = habit.advice;
    return render::dump(table);
}

}  // namespace kprof::cli
