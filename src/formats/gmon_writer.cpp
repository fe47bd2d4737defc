#include <cmath>

#include "base/text.hpp"
#include "formats/writers.hpp"

namespace kprof::formats {
namespace {

using Samples = std::span<const Sample* const>;
constexpr u64 bin_bytes = 2;

ImageId busiest_image(const Profile& profile, Samples samples, Diagnostics& warnings) {
    std::map<ImageId, double> weights;
    double all = 0;
    for (const Sample* sample : samples) {
        const ImageId image = profile.function_of(profile.leaf(sample->stack)).image;
        if (profile.images[image].has_file()) weights[image] += sample->weight;
        all += sample->weight;
    }
    if (weights.empty())
        fail(
            "no selected sample is in a program, a library, the kernel or a module, so there is nothing for a "
            "gmon.out");
    const auto [image, weight] = *std::max_element(weights.begin(), weights.end(),
                                                   [](const auto& a, const auto& b) { return a.second < b.second; });
    if (weight < all)
        warnings.add(fmt::format("a gmon.out is of one image, so this has {} alone, with {:.1f}% of the selection",
                                 profile.images[image].name, 100 * weight / all),
                     "-d chooses another");
    return image;
}

bool gprof_knows(std::string_view name) {
    // Of all suffixes it allows only numbers, and these two followed by a number.
    const auto parts = split(name, '.');
    for (size_t i = 1; i < parts.size(); ++i) {
        if (!parse_unsigned(parts[i]) && parts[i] != "clone" && parts[i] != "constprop") return false;
    }
    return !name.empty() && name.find_first_of("$@") == std::string_view::npos;
}

bool is_resident(const binary::Section& section) { return !section.name.starts_with(".init"); }

void explain_module(const binary::ElfFile& module, Diagnostics& warnings) {
    std::string options;
    const binary::Section* last = nullptr;
    for (const binary::Section& section : module.sections()) {
        if (!section.is_code()) continue;
        if (section.address.value != 0)
            options += fmt::format("--change-section-address {}={:#x} ", section.name, section.address.value);
        if (is_resident(section)) last = &section;
    }
    if (last != nullptr) options += fmt::format("--add-symbol etext={}:{:#x},function ", last->name, last->size);
    warnings.add("gprof mixes up the sections of a module, which all start at 0, and skips its last function",
                 fmt::format("give it the copy that `objcopy {}{} for-gprof.ko` makes", options, module.path()));
}

class GmonWriter {
public:
    GmonWriter(const Profile& profile, ImageId image, symbolize::ImageFiles& files)
        : profile_(profile), image_(image), files_(files) {
        const binary::Binary* binary = files.binary(image);
        word_size_ = binary != nullptr ? binary->file().word_size() : 8;
        out_ = ByteWriter(binary != nullptr ? binary->file().byte_order() : std::endian::little);
        out_.append("gmon");
        out_.write(u32{1});
        out_.append(std::string(12, '\0'));
    }

    bool skips_init_code = false;

    [[nodiscard]] const std::string& bytes() const { return out_.bytes(); }

    void add_histogram(const Event& event, Samples samples) {
        const double period = event.weight / event.samples;
        const double rate = event.is_time() ? std::clamp(std::round(1e9 / period), 1.0, 1e9) : 1;
        std::map<u64, double> ticks;
        for (const Sample* sample : samples) {
            if (const auto address = address_of(sample->stack))
                ticks[*address / bin_bytes] += sample->weight * (event.is_time() ? rate / 1e9 : 1 / period);
        }
        if (ticks.empty())
            fail("the addresses in {} aren't known; {}", profile_.images[image_].name,
                 files_.advice(image_, binary::Need::code));
        const u64 first = ticks.begin()->first;
        const u64 bins = ticks.rbegin()->first - first + 1;
        double most = 1;
        for (const auto& [bin, count] : ticks) most = std::max(most, std::round(count));
        if (static_cast<double>(bins) * std::ceil(most / UINT16_MAX) > 0x1p28)
            fail("the samples are too many or too far apart for a gmon.out");
        // A counter has 16 bits, and gprof adds up histograms of the same range.
        for (u64 written = 0; static_cast<double>(written) < most; written += UINT16_MAX) {
            std::vector<u16> counters(bins);
            for (const auto& [bin, count] : ticks)
                counters[bin - first] = static_cast<u16>(
                    std::clamp<double>(std::round(count) - static_cast<double>(written), 0, UINT16_MAX));
            out_.write(u8{0});
            add_word(first * bin_bytes);
            add_word((first + bins) * bin_bytes);
            out_.write(static_cast<u32>(bins));
            out_.write(static_cast<u32>(rate));
            out_.append(Bytes(event.is_time() ? "seconds\0\0\0\0\0\0\0\0s" : "samples\0\0\0\0\0\0\0\0s", 16));
            for (const u16 counter : counters) out_.write(counter);
        }
    }

    /// gprof knows only the symbols that look like plain functions, and gives any other code to the one before.
    void check_names(const analysis::Selection& selection, Diagnostics& warnings) const {
        std::map<FunctionId, double> misnamed;
        double all = 0;
        double wrong = 0;
        std::pair<double, FunctionId> heaviest;
        for (const Sample* sample : selection.samples) {
            const FunctionId id = profile_.frames[profile_.leaf(sample->stack)].function;
            const Function& function = profile_.functions[id];
            if (function.image != image_) continue;
            all += sample->weight;
            if (function.start == no_address || gprof_knows(function.name)) continue;
            wrong += sample->weight;
            heaviest = std::max(heaviest, {misnamed[id] += sample->weight, id});
        }
        if (wrong > 0)
            warnings.add(fmt::format("gprof will show {:.1f}% of this time under the name of a neighbour, as it skips "
                                     "clones, stubs and code without a symbol, such as {}",
                                     100 * wrong / all, selection.names.brief(heaviest.second)),
                         "`kprof report --view gprof` has the right names");
    }

    /// Only real counts become arcs, since gprof would call samples calls.
    void add_arcs(Samples calls, Diagnostics& warnings) {
        for (const Sample* call : calls) {
            const auto caller = address_of(profile_.stacks[call->stack].caller);
            const auto callee = address_of(call->stack);
            if (!caller && callee) warnings.add("calls from other images are left out of the gmon.out");
            for (auto left = static_cast<u64>(std::min(call->count, 0x1p44)); caller && callee && left > 0;
                 left -= std::min<u64>(left, UINT32_MAX)) {
                out_.write(u8{1});
                add_word(*caller);
                add_word(*callee);
                out_.write(static_cast<u32>(std::min<u64>(left, UINT32_MAX)));
            }
        }
    }

private:
    std::optional<u64> address_of(StackId stack) {
        const FrameId frame = profile_.leaf(stack);
        const auto link = profile_.function_of(frame).image == image_
                              ? files_.link_address(image_, profile_.frames[frame].address)
                              : std::nullopt;
        const binary::Binary* module =
            link && profile_.images[image_].kind == ImageKind::module ? files_.binary(image_) : nullptr;
        const binary::Section* section = module != nullptr ? module->file().code_section_at(*link) : nullptr;
        // It lies too far from the rest for one histogram.
        if (section != nullptr && !is_resident(*section)) {
            skips_init_code = true;
            return std::nullopt;
        }
        return link ? std::optional(link->value) : std::nullopt;
    }
    void add_word(u64 value) {
        if (word_size_ == 8) return out_.write(value);
        if (value > UINT32_MAX) fail("the address {:#x} doesn't fit the gmon.out of a 32-bit program", value);
        out_.write(static_cast<u32>(value));
    }

    const Profile& profile_;
    ImageId image_;
    symbolize::ImageFiles& files_;
    size_t word_size_ = 8;
    ByteWriter out_;
};

}  // namespace

void write_gmon(OutputStream& out, const analysis::Selection& selection, symbolize::ImageFiles& files,
                Diagnostics& warnings) {
    const ImageId image = busiest_image(selection.profile(), selection.samples, warnings);
    GmonWriter writer(selection.profile(), image, files);
    writer.add_histogram(selection.event(), selection.samples);
    writer.check_names(selection, warnings);
    writer.add_arcs(selection.calls, warnings);
    if (writer.skips_init_code) warnings.add("the module's init code is left out of the gmon.out");
    if (selection.profile().images[image].kind == ImageKind::module && files.binary(image) != nullptr)
        explain_module(files.binary(image)->file(), warnings);
    out << writer.bytes();
}

}  // namespace kprof::formats
