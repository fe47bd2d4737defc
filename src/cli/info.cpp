#include "render/info.hpp"

#include "cli/inputs.hpp"

namespace kprof::cli {
namespace {

class Info : public Verb {
public:
    explicit Info(Console& console)
        : Verb(console, {"info",
                         "Show what a trace holds, where it came from and what was lost",
                         {"[OPTIONS] [TRACE]"},
                         {"kprof info", "kprof info --check artifact.kprof", "kprof info -p build/ --format json"}}),
          inputs_(console) {
        inputs_.add_trace_option(*this);
        add_flag(0, "check", "Exit with 2 unless the trace is whole", check_);
        add_choice<bool>("format", "The form of the output (default: text)", {{"text", false}, {"json", true}}, json_);
        inputs_.add_file_options(*this);
        // Listing what is here must not start downloads.
        inputs_.options.files.search.debuginfod = false;
    }

private:
    int run(const std::vector<std::string>& arguments) override {
        const std::vector<std::string> traces = inputs_.traces(arguments);
        const auto loaded = inputs_.load(traces);
        const Profile& profile = loaded->profile;
        for (ImageId image = 0; image < profile.images.size(); ++image) {
            for (const binary::Need need : {binary::Need::code, binary::Need::dwarf}) loaded->files->file(image, need);
        }
        const auto& attempts = loaded->files->attempts();
        console_.print(
            json_ ? render::info_json(profile, attempts) : render::info_text(profile, attempts, console_.style()),
            json_ || check_ ? Console::Paging::never : Console::Paging::allowed);
        if (check_ && !profile.complete) fail("{} is not whole", join(traces, ", "));
        return exit_code::done;
    }

    Inputs inputs_;
    bool check_ = false;
    bool json_ = false;
};

}  // namespace

std::unique_ptr<Verb> make_info(Console& console) { return std::make_unique<Info>(console); }

}  // namespace kprof::cli
