#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/time_order.hpp"
#include "formats/writers.hpp"

namespace kprof::formats {
namespace {

class SpeedscopeWriter {
public:
    SpeedscopeWriter(OutputStream& out, const analysis::Selection& selection)
        : out_(out),
          selection_(selection),
          profile_(selection.profile()),
          numbers_(profile_.functions.size(), unused) {}

    void write() {
        out_ << R"({"$schema": "https://www.speedscope.app/file-format-schema.json", "exporter": "kprof )" KPROF_VERSION
             << R"(", "name": )" << json_string(title_for_viewers(selection_))
             << R"(, "activeProfileIndex": 0, "profiles": [)";
        const ThreadOrder threads(selection_);
        for (const ThreadOrder::Part& part : threads.parts()) {
            out_ << (&part == threads.parts().data() ? "\n" : ",\n");
            write_thread(part);
        }
        out_ << "\n], \"shared\": {\"frames\": [";
        for (const FunctionId& function : functions_) {
            out_ << (&function == functions_.data() ? "\n" : ",\n")
                 << "{\"name\": " << json_string(selection_.names.label(function))
                 << ", \"file\": " << json_string(selection_.names.image(function).name) << "}";
        }
        out_ << "\n]}}\n";
    }

private:
    static constexpr u32 unused = ~u32{0};

    void write_thread(const ThreadOrder::Part& part) {
        const Thread& thread = *part.thread;
        const std::string name = thread.tid >= 0       ? fmt::format("{} {}", thread.comm, thread.tid)
                                 : thread.comm.empty() ? "all"
                                                       : thread.comm;
        const std::string& unit = selection_.event().unit;
        out_ << fmt::format(
            R"({{"type": "sampled", "name": {}, "unit": "{}", "startValue": 0, "endValue": {}, "samples": [)",
            json_string(name), unit == "nanoseconds" || unit == "bytes" ? unit : "none", format_number(part.weight));
        std::vector<FrameId> frames;
        std::string line;
        for (const Sample* const& sample : part.samples) {
            profile_.unfold(sample->stack, frames);
            if (frames.empty()) frames.push_back(unknown_frame);
            line = &sample == part.samples.data() ? "\n[" : ",\n[";
            for (const FrameId frame : frames) line.append(fmt::format_int(number_of(frame)).c_str()).push_back(',');
            line.back() = ']';
            out_ << line;
        }
        out_ << "\n], \"weights\": [";
        for (const Sample* const& sample : part.samples)
            out_ << (&sample == part.samples.data() ? "" : ",") << format_number(sample->weight);
        out_ << "]}";
    }

    u32 number_of(FrameId frame) {
        const FunctionId function = selection_.names.identity_of_frame(frame);
        if (numbers_[function] == unused) {
            numbers_[function] = static_cast<u32>(functions_.size());
            functions_.push_back(function);
        }
        return numbers_[function];
    }

    OutputStream& out_;
    const analysis::Selection& selection_;
    const Profile& profile_;
    std::vector<u32> numbers_;
    std::vector<FunctionId> functions_;
};

}  // namespace

void write_speedscope(OutputStream& out, const analysis::Selection& selection) {
    SpeedscopeWriter(out, selection).write();
}

}  // namespace kprof::formats
