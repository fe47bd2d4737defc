#include "analysis/annotation.hpp"

#include <set>

#include "base/text.hpp"
#include "binary/demangle.hpp"
#include "binary/listing.hpp"

namespace kprof::analysis {
namespace {

using binary::Need;

constexpr size_t most_hot_functions = 10;
constexpr double least_hot_percent = 1;

std::string_view without_cold(std::string_view name) {
    return name.substr(0, std::min(name.rfind(".cold."), name.ends_with(".cold") ? name.size() - 5 : name.size()));
}

/// A function, with the piece that the compiler moved away from it.
struct Subject {
    FunctionId function = 0;
    Amount total;
    std::map<FrameId, Amount> frames;
};

std::vector<Subject> gather(const Selection& selection, const std::string& symbol) {
    const Profile& profile = selection.profile();
    std::map<std::pair<ImageId, std::string_view>, std::vector<FunctionId>> namesakes;
    for (FunctionId id = 0; id < profile.functions.size(); ++id)
        namesakes[{profile.functions[id].image, profile.functions[id].name}].push_back(id);
    const auto owner = [&](FunctionId id) {
        const auto hot = namesakes.find({profile.functions[id].image, without_cold(profile.functions[id].name)});
        return hot != namesakes.end() && hot->second.size() == 1 ? hot->second.front() : id;
    };
    std::map<FunctionId, Subject> subjects;
    for (FunctionId id = cut_function + 1; id < profile.functions.size() && !symbol.empty(); ++id) {
        // "f" also means its clones, such as f.isra.0.
        const bool is_clone = binary::without_clone_suffix(profile.functions[id].name) == symbol;
        if (is_clone || selection.names.matches(symbol, id)) subjects[owner(id)].function = owner(id);
    }
    std::map<FrameId, Amount> leaves;
    for (const Sample* sample : selection.samples) leaves[profile.leaf(sample->stack)].add(*sample);
    for (const auto& [frame, amount] : leaves) {
        const FunctionId function = owner(profile.frames[frame].function);
        if (!symbol.empty() && !subjects.contains(function)) continue;
        Subject& subject = subjects[function];
        subject.function = function;
        subject.total += subject.frames[frame] = amount;
    }
    std::vector<Subject> sorted;
    sorted.reserve(subjects.size());
    for (auto& [function, subject] : subjects) sorted.push_back(std::move(subject));
    std::stable_sort(sorted.begin(), sorted.end(),
                     [](const Subject& a, const Subject& b) { return a.total.weight > b.total.weight; });
    // A match that was only ever a caller is of interest only if no other has samples.
    if (!sorted.empty() && sorted.front().total.samples > 0)
        std::erase_if(sorted, [](const Subject& subject) { return subject.total.samples == 0; });
    return sorted;
}

class Annotator {
public:
    Annotator(const AnnotationRequest& request, const AnnotationFiles& files) : request_(request), files_(files) {}

    /// Returns why the function can't be shown, or "".
    std::string annotate(const Subject& subject, Annotation& result) const {
        const Function& function = files_.profile.functions[subject.function];
        const Image& image = files_.profile.images[function.image];
        result = {subject.function, subject.total};
        if (image.kind == ImageKind::anonymous || image.kind == ImageKind::bpf || image.kind == ImageKind::other)
            return fmt::format("the code of {} is in no file", image.name);
        binary::Binary* binary = files_.images.binary(function.image);
        if (binary == nullptr || (!binary->code() && !request_.whole_files())) {
            if (files_.images.was_rebuilt(function.image) && (image.space == Space::user || !request_.symbol.empty()))
                refuse_rebuilt(function.image);
            return fmt::format("the recorded build of {} was not found; {}", image.name,
                               files_.images.advice(function.image, Need::code));
        }
        std::map<LinkAddress, Amount> hits;
        for (const auto& [frame, amount] : subject.frames) {
            const auto address = files_.images.link_address(function.image, files_.profile.frames[frame].address);
            const auto& places = files_.lines.at(function.image, address);
            result.lines[places.empty() ? SourceLine() : SourceLine(places.front().file, places.front().line)] +=
                amount;
            if (address) hits[*address] += amount;
        }
        if (!request_.whole_files()) {
            // pprof tells where the samples are, but not where their function starts.
            const bool has_start = function.start != no_address || function.name.empty() || hits.empty();
            const auto start =
                has_start ? files_.images.link_address(function.image, function.start) : hits.begin()->first;
            const auto extent = start ? binary->function_at(*start) : std::nullopt;
            if (!extent)
                return fmt::format(
                    "nothing in {} tells where its unnamed code starts and ends; `kprof report --sort address` shows "
                    "the addresses",
                    image.name);
            add_instructions(function.image, *binary, *extent, hits, result);
        }
        if (request_.source) load_sources(function.image, result);
        return "";
    }

    /// For a function that wasn't found, and may be in an image that has no names because only another build is here.
    void refuse_nameless_and_rebuilt() const {
        for (ImageId image = 0; image < files_.profile.images.size(); ++image) {
            if (files_.profile.images[image].naming == Naming::none && files_.images.was_rebuilt(image))
                refuse_rebuilt(image);
        }
    }

private:
    [[noreturn]] void refuse_rebuilt(ImageId image) const {
        const std::string& name = files_.profile.images[image].name;
        const auto& attempts = files_.images.attempts();
        const auto other = std::find_if(attempts.begin(), attempts.end(), [&](const binary::Attempt& attempt) {
            return attempt.image == name && attempt.outcome == binary::Attempt::Outcome::other_build;
        });
        throw Error(fmt::format("{} is not the build that was recorded: {}; record again, or {}", other->path,
                                other->reason, files_.images.advice(image, Need::code)),
                    Error::Kind::wrong_build);
    }

    static std::vector<binary::Extent> parts_of(binary::Binary& binary, const binary::Extent& function,
                                                const std::map<LinkAddress, Amount>& hits) {
        std::vector<binary::Extent> parts{function};
        size_t namesakes = 0;
        for (const binary::Extent& other : binary.symbols().all()) {
            namesakes += other.name == function.name ? 1U : 0U;
            if (other.name != function.name && other.name.starts_with(function.name) &&
                without_cold(other.name) == function.name)
                parts.push_back(other);
        }
        // Among namesakes, only samples tell whose a piece is.
        const auto last_hit = [&hits](const binary::Extent& part) {
            const auto after = hits.lower_bound({part.start + part.size});
            return after != hits.begin() && std::prev(after)->first.value >= part.start
                       ? std::optional(std::prev(after)->first.value)
                       : std::nullopt;
        };
        if (namesakes > 1)
            std::erase_if(parts,
                          [&](const binary::Extent& part) { return part.start != function.start && !last_hit(part); });
        for (binary::Extent& part : parts) {
            if (part.declared_size != 0 && last_hit(part).value_or(part.start) - part.start < part.declared_size)
                part.size = std::min(part.size, part.declared_size);
        }
        return parts;
    }

    void add_instructions(ImageId image, binary::Binary& binary, const binary::Extent& function,
                          std::map<LinkAddress, Amount> hits, Annotation& result) const {
        std::vector<LinkAddress> addresses;
        std::set<LinkAddress> targets;
        const auto add = [&](LinkAddress address, std::string text, const Amount& amount) {
            result.instructions.push_back({binary::shown_address(binary.file(), address), std::move(text), amount,
                                           files_.lines.at(image, address)});
            addresses.push_back(address);
        };
        for (const binary::Extent& part : parts_of(binary, function, hits)) {
            const size_t first = addresses.size();
            for (binary::Instruction& instruction : binary::list_function(binary, part)) {
                // A sample inside an instruction is in code that the kernel patched after loading it.
                Amount amount;
                for (auto hit = hits.lower_bound(instruction.address);
                     hit != hits.end() && hit->first < instruction.address + instruction.size; hit = hits.erase(hit))
                    amount += hit->second;
                if (instruction.target) targets.insert(*instruction.target);
                add(instruction.address, std::move(instruction.text), amount);
            }
            if (first != 0 && first < addresses.size())
                result.instructions[first].part = binary::shorten(binary::demangle(std::string(part.name)));
        }
        if (addresses.empty())
            files_.profile.warn(
                fmt::format("kprof can't disassemble the code of {}, so only its sampled addresses are shown",
                            files_.profile.images[image].name));
        for (const auto& [address, amount] : hits) add(address, "(not decoded)", amount);
        for (size_t i = 0; i < addresses.size(); ++i)
            result.instructions[i].is_jump_target = targets.contains(addresses[i]);
    }

    void load_sources(ImageId image, const Annotation& result) const {
        for (const auto& [line, amount] : result.lines) files_.sources.load(image, line.first);
        for (const AnnotatedInstruction& instruction : result.instructions) {
            for (const binary::SourcePlace& place : instruction.places) files_.sources.load(image, place.file);
        }
    }

    const AnnotationRequest& request_;
    const AnnotationFiles& files_;
};

}  // namespace

std::vector<Annotation> annotate(const Selection& selection, const AnnotationRequest& request,
                                 const AnnotationFiles& files) {
    const std::vector<Subject> subjects = gather(selection, request.symbol);
    if (subjects.empty() && request.symbol.empty()) fail("there are no samples to annotate");
    const Annotator annotator(request, files);
    if (subjects.empty()) {
        annotator.refuse_nameless_and_rebuilt();
        fail("no sampled function is called '{}'{}", request.symbol, selection.names.suggest_for(request.symbol));
    }
    const bool hottest_only = request.symbol.empty() && !request.whole_files();
    std::vector<Annotation> annotations;
    std::map<std::string, double> obstacles;
    for (const Subject& subject : subjects) {
        if (hottest_only && !annotations.empty() &&
            (annotations.size() == most_hot_functions || selection.percent(subject.total.weight) < least_hot_percent))
            break;
        const std::string obstacle = annotator.annotate(subject, annotations.emplace_back());
        if (obstacle.empty()) continue;
        annotations.pop_back();
        obstacles[obstacle] += subject.total.weight;
    }
    if (annotations.empty()) {
        const auto largest = std::max_element(obstacles.begin(), obstacles.end(),
                                              [](const auto& a, const auto& b) { return a.second < b.second; });
        fail("cannot annotate {}: {}", selection.names.brief(subjects.front().function), largest->first);
    }
    for (const auto& [obstacle, weight] : obstacles)
        files.profile.warn(fmt::format("{:.1f}% is left out, because {}", selection.percent(weight), obstacle));
    files.lines.warn_of_gaps();
    files.sources.warn_of_gaps();
    return annotations;
}

}  // namespace kprof::analysis
