#include "cli/inputs.hpp"
#include "render/flame.hpp"
#include "render/folded.hpp"

namespace kprof::cli {
namespace {

class Export : public Verb {
public:
    explicit Export(Console& console) : Verb(console, {"export", "Write a flame graph, or a profile in another tool's format", {"[OPTIONS] [TRACE...]"}, {"kprof export >stacks.folded"}}), inputs_(console) {
        inputs_.add_trace_option(*this);
        add_text('o', "output", "FILE", "Where to write (default: standard output)", path_);
        add_choice<std::string>("format", "What to write", {{"folded", ".folded"}, {"html", ".html"}, {"svg", ".svg"}}, format_);
        add_choice<render::Count>("count", "What the numbers of folded stacks are (default: weight)", {{"samples", render::Count::samples}, {"weight", render::Count::weight}}, count_);
        inputs_.add_selection_options(*this);
        inputs_.add_file_options(*this);
        inputs_.add_name_options(*this);
    }

private:
    int run(const std::vector<std::string>& arguments) override {
        const auto loaded = inputs_.load(inputs_.traces(arguments));
        std::vector<analysis::Selection> events{inputs_.select(*loaded)};
        for (EventId event = 0; event < loaded->profile.events.size(); ++event) {
            if (event != events.front().event_id) events.push_back(analysis::select(*loaded->names, event, inputs_.filter));
        }
        const std::string& kind = format_.empty() ? path_ : format_;
        const std::string text = kind.ends_with(".html") ? render::flame_html(events, loaded->warnings) : kind.ends_with(".svg") ? render::flame_svg(events.front(), loaded->warnings) : render::folded(events.front(), count_);
        console_.deliver(text, path_, Console::Paging::never);
        return exit_code::done;
    }

    Inputs inputs_;
    std::string path_;
    std::string format_;
    render::Count count_ = render::Count::weight;
};

}  // namespace

std::unique_ptr<Verb> make_export(Console& console) { return std::make_unique<Export>(console); }

}  // namespace kprof::cli
