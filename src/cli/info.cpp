#include "cli/reading_verb.hpp"

namespace kprof::cli {
namespace {

class Info : public ReadingVerb {
public:
    explicit Info(Console& console)
        : ReadingVerb(console,
                      {"info",
                       "Show what a trace holds, where it came from and what was lost",
                       {"[OPTIONS] [TRACE]"},
                       {"kprof info", "kprof info --check artifact.kprof", "kprof info -p build/ --format json"}}) {
        add_trace_option();
        add_flag(0, "check", "Exit with 2 unless the trace is whole", check_);
        add_choice<bool>("format", "The form of the output (default: text)", {{"text", false}, {"json", true}}, json_);
        add_file_options(*this, files_);
        // Listing what is here must not start downloads.
        files_.files.search.debuginfod = nullptr;
    }

private:
    int run(const std::vector<std::string>& arguments) override {
        const std::vector<std::string> names = traces(arguments);
        const auto loaded = load(names);
        show_info(*loaded, json_, check_ ? Console::Paging::never : Console::Paging::allowed);
        if (check_ && !loaded->profile().complete) fail("{} is not whole", join(names, ", "));
        return exit_code::done;
    }

    bool check_ = false;
    bool json_ = false;
};

}  // namespace

std::unique_ptr<Verb> make_info(Console& console) { return std::make_unique<Info>(console); }

}  // namespace kprof::cli
