#include "cli/inputs.hpp"
#include "render/folded.hpp"

namespace kprof::cli {
namespace {

class Export : public Verb {
public:
    explicit Export(Console& console) : Verb(console, {"export", "Write a flame graph, or a profile in another tool's format", {"[OPTIONS] [TRACE...]"}, {"kprof export >stacks.folded"}}), inputs_(console) {
        inputs_.add_trace_option(*this);
        add_text('o', "output", "FILE", "Where to write (default: standard output)", path_);
        add_choice<int>("format", "What to write", {{"folded", 0}}, format_);
        add_choice<render::Count>("count", "What the numbers of folded stacks are (default: weight)", {{"samples", render::Count::samples}, {"weight", render::Count::weight}}, count_);
        inputs_.add_selection_options(*this);
        inputs_.add_file_options(*this);
        inputs_.add_name_options(*this);
    }

private:
    int run(const std::vector<std::string>& arguments) override {
        const auto loaded = inputs_.load(inputs_.traces(arguments));
        console_.deliver(render::folded(inputs_.select(*loaded), count_), path_, Console::Paging::never);
        return exit_code::done;
    }

    Inputs inputs_;
    std::string path_;
    int format_ = 0;
    render::Count count_ = render::Count::weight;
};

}  // namespace

std::unique_ptr<Verb> make_export(Console& console) { return std::make_unique<Export>(console); }

}  // namespace kprof::cli
