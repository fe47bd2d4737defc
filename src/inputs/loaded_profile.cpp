#include "inputs/loaded_profile.hpp"

#include "base/text.hpp"
#include "binary/demangle.hpp"
#include "profile/python_stacks.hpp"
#include "symbolize/late_naming.hpp"
#include "symbolize/lines.hpp"

namespace kprof::inputs {
namespace {

using analysis::CodeDetail;

/// gmon.out's reader has checked --binary in its own way. For any other format it is a file that must match.
symbolize::Options files_for(const Profile& profile, const formats::LoadOptions& options) {
    symbolize::Options files = options.files;
    const auto is_gmon = [](const Origin& origin) { return origin.format.starts_with("gmon"); };
    if (!options.binary.empty() && std::none_of(profile.origins.begin(), profile.origins.end(), is_gmon))
        files.binaries.push_back(options.binary);
    return files;
}

void finish(Profile& profile, symbolize::ImageFiles& files, const CodeDetail& detail) {
    if (detail.frames == analysis::Frames::native) keep_native_frames(profile);
    symbolize::name_remaining_frames(profile, files);
    if (detail.inline_frames) {
        symbolize::expand_inlines(profile, files);
    } else if (detail.lines != CodeDetail::Lines::none) {
        // A wait is charged to one of its callers.
        const bool has_waits =
            std::any_of(profile.events.begin(), profile.events.end(), std::mem_fn(&Event::has_waits));
        symbolize::add_lines(profile, files, detail.lines == CodeDetail::Lines::all || has_waits);
    }
    if (detail.link_addresses) symbolize::use_link_addresses(profile, files);
}

void warn_of_folding(const analysis::FunctionNames& names, Diagnostics& warnings) {
    const Profile& profile = names.profile();
    std::map<FunctionId, double> folded;
    for (FunctionId id = 0; id < profile.functions.size(); ++id) {
        if (names.image(id).kind == ImageKind::file && contains(profile.functions[id].name, binary::alternative_mark))
            folded[id] = 0;
    }
    if (folded.empty()) return;
    double all = 0;
    std::pair<double, FunctionId> heaviest;
    for (const Sample& sample : profile.samples) {
        all += sample.count;
        if (const auto entry = folded.find(profile.frames[profile.leaf(sample.stack)].function); entry != folded.end())
            heaviest = std::max(heaviest, {entry->second += sample.count, entry->first});
    }
    if (heaviest.first > 0 && heaviest.first >= all / 100)
        warnings.add(
            fmt::format("functions that share their code, as aliases or by identical code folding, can't be told "
                        "apart, and have one name and one set of lines: {}",
                        names.brief(heaviest.second)));
}

}  // namespace

LoadedProfile::LoadedProfile(Profile profile, const formats::LoadOptions& options, const CodeDetail& detail)
    : profile_(std::move(profile)),
      files_(profile_, files_for(profile_, options), profile_.warnings),
      guests_(options.files.guests),
      detail_(detail) {
    guests_.apply(profile_);
    finish(profile_, files_, detail);
    for (const std::string& folder : options.files.search.folders) {
        if (!is_folder(folder))
            warnings_.add(fmt::format("{} was not searched: {}", folder, describe_errno()),
                          "check the path given to -p");
    }
    take_stock();
}

void LoadedProfile::replace(Profile later) {
    // The recorder has looked for the same files as naming would.
    profile_ = std::move(later);
    files_.forget_functions();
    if (detail_.frames == analysis::Frames::native) keep_native_frames(profile_);
    guests_.apply(profile_);
    assign_contexts(profile_);
    warnings_ = {};
    take_stock();
}

void LoadedProfile::take_stock() {
    names_ = std::make_unique<analysis::FunctionNames>(profile_, detail_.full_names);
    warnings_.add(profile_.caveats([this](ImageId image) { return files_.advice(image, binary::Need::code); }));
    warn_of_folding(*names_, warnings_);
}

}  // namespace kprof::inputs
