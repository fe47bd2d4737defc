#include "cli/reading_verb.hpp"

#include <filesystem>

#include "inputs/traces.hpp"
#include "render/info.hpp"

namespace kprof::cli {

ReadingVerb::ReadingVerb(Console& console, Description description) : Verb(console, std::move(description)) {
    files_.files.search.debuginfod = std::make_shared<binary::Debuginfod>(console);
}

void ReadingVerb::add_trace_option() {
    add({'i', "input", "TRACE",
         "A trace in any format, a folder of them, - for standard input, or session:NAME (default: kprof.data)\nSee "
         "TRACES in kprof(1).",
         [this](const std::string& word) { traces_.push_back(word); }});
}

std::vector<std::string> ReadingVerb::traces(const std::vector<std::string>& arguments) {
    std::vector<std::string> names = traces_;
    names.insert(names.end(), arguments.begin(), arguments.end());
    if (!names.empty()) return names;
    inputs::check_default_trace(console_);
    return {inputs::default_trace};
}

formats::LoadOptions ReadingVerb::load_options() const {
    formats::LoadOptions options = files_;
    options.detail = query_.detail_to_read();
    options.inline_frames = query_.code.inline_frames;
    return options;
}

Profile ReadingVerb::read(const std::vector<std::string>& names, Reporter& reporter) const {
    for (const std::string& name : names) {
        if (is_same_file(name, output_))
            fail("{} is being read, and would be overwritten; give -o another name", output_);
    }
    return inputs::read_traces(names, load_options(), reporter);
}

std::unique_ptr<inputs::LoadedProfile> ReadingVerb::load(const std::vector<std::string>& names) {
    auto loaded = std::make_unique<inputs::LoadedProfile>(read(names, console_), files_, query_.code);
    announce_files(*loaded);
    warn(loaded->warnings());
    return loaded;
}

void ReadingVerb::announce_files(inputs::LoadedProfile& loaded) {
    const std::vector<binary::Attempt>& attempts = loaded.files().attempts();
    for (size_t& done = files_announced_[&loaded]; done < attempts.size(); ++done)
        console_.detail(render::describe_attempt(attempts[done]));
    warn(loaded.files().finder().doubts());
    if (const auto& debuginfod = files_.files.search.debuginfod) warn(debuginfod->warnings());
}

void ReadingVerb::warn(const Diagnostics& more) {
    console_.warn(more);
    warnings_.add(more);
}

void ReadingVerb::warn(std::string cause, std::string remedy) {
    Diagnostics one;
    one.add(std::move(cause), std::move(remedy));
    warn(one);
}

void ReadingVerb::show_info(inputs::LoadedProfile& loaded, bool as_json, Console::Paging paging) {
    const Profile& profile = loaded.profile();
    for (ImageId image = 0; image < profile.images.size(); ++image) {
        for (const binary::Need need : {binary::Need::code, binary::Need::dwarf}) loaded.files().file(image, need);
    }
    const auto& attempts = loaded.files().attempts();
    console_.print(as_json ? render::info_json(profile, attempts, warnings_)
                           : render::info_text(profile, attempts, console_.style()),
                   as_json ? Console::Paging::never : paging);
}

std::string extension_of(const std::string& path) {
    return lower_case(std::filesystem::path(path).extension().string());
}

}  // namespace kprof::cli
