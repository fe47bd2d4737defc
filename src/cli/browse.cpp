#include "cli/browsing_verb.hpp"
#include "cli/screen.hpp"

namespace kprof::cli {
namespace {

class Browse : public BrowsingVerb {
public:
    explicit Browse(Console& console)
        : BrowsingVerb(console,
                       {"browse",
                        "Explore a profile or a comparison in the terminal",
                        {"[OPTIONS] [TRACE...]", "[OPTIONS] --diff [OLD NEW]"},
                        {"kprof browse", "kprof browse -k vmlinux perf.data", "kprof browse --view flame --focus parse",
                         "kprof browse --diff old.kprof new.kprof"}}) {
        add_trace_option();
        add_flag(0, "diff",
                 "Compare two traces or folders (default: kprof.data.old and kprof.data)\n`kprof diff --tui` does the "
                 "same, and takes the limits and --run too.",
                 compares_);
        add_view_choice(*this, start_);
        add_source_map_option(*this, source_map_);
        add_selection_options(*this, query_);
        add_name_options(*this, query_.code);
        add_file_options(*this, files_);
    }

private:
    int run(const std::vector<std::string>& arguments) override {
        prepare_to_browse(compares_ ? "`kprof diff` prints the comparison" : "`kprof report` prints the profile");
        if (compares_) {
            compare(arguments.empty() && !has_trace_option() ? std::vector<std::string>{"kprof.data.old", "kprof.data"}
                                                             : traces(arguments));
        } else {
            browse(traces(arguments), start_, std::nullopt);
        }
        return exit_code::done;
    }

    void compare(const std::vector<std::string>& names) {
        if (names.size() != 2) fail("--diff takes two traces or folders, OLD and NEW");
        if (start_.view > tui::View::flame) fail("a comparison has only the views functions, tree and flame");
        trial::Settings settings;
        settle_comparison(settings);
        std::unique_ptr<trial::Pair> pair;
        console_.wait_for("reading " + join(names, " and "), [&] {
            pair = read_sides({names[0], names[1]}, settings);
        });
        for (size_t side = 0; side < 2; ++side) announce_files(pair->loaded(side));
        browse(*pair, names, {}, start_.view);
    }

    tui::Place start_;
    bool compares_ = false;
};

}  // namespace

std::unique_ptr<Verb> make_browse(Console& console) { return std::make_unique<Browse>(console); }

}  // namespace kprof::cli
