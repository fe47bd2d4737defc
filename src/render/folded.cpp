#include "render/folded.hpp"

#include <map>

#include "base/text.hpp"
#include "base/unicode.hpp"

namespace kprof::render {
namespace {

std::string as_frame(const std::string& name) {
    std::string text = printable(name);
    std::replace(text.begin(), text.end(), ';', ':');
    return text;
}

}  // namespace

std::string folded(const analysis::Selection& selection, Count count) {
    const Profile& profile = selection.profile();
    std::vector<std::string> labels(profile.functions.size());
    std::map<std::string, double> lines;
    std::vector<FrameId> frames;
    for (const Sample* sample : selection.samples) {
        std::string line = sample->thread == unknown_thread ? "" : as_frame(profile.threads[sample->thread].comm) + ';';
        profile.unfold(sample->stack, frames);
        if (frames.empty()) frames.push_back(unknown_frame);
        for (const FrameId frame : frames) {
            const FunctionId function = profile.frames[frame].function;
            if (labels[function].empty()) {
                const Image& image = selection.names.image(function);
                // "[JIT]" alone is the image of frames that came with that mark.
                labels[function] = as_frame(selection.names.full(function)) + (image.space != Space::user ? "_[k];"
                                                                               : image.name == "[JIT]"    ? "_[j];"
                                                                                                          : ";");
            }
            line += labels[function];
        }
        line.back() = ' ';
        lines[std::move(line)] += count == Count::weight ? sample->weight : sample->count;
    }
    std::string text;
    for (const auto& [line, amount] : lines) text += line + format_number(amount) + '\n';
    return text;
}

}  // namespace kprof::render
