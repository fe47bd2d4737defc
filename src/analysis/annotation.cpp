#include "analysis/annotation.hpp"

#include <set>

#include "analysis/annotation_subjects.hpp"
#include "analysis/kernel_listing.hpp"
#include "base/text.hpp"
#include "binary/demangle.hpp"
#include "binary/listing.hpp"

namespace kprof::analysis {
namespace {

using binary::Need;

constexpr size_t most_hot_functions = 10;
constexpr double least_hot_percent = 1;

void charge_lines(Annotation& result, std::span<const binary::SourcePlace> places, const Amount& amount) {
    std::vector<SourceLine> lines;
    for (const binary::SourcePlace& place : places) lines.emplace_back(place.file, place.line);
    if (lines.empty()) lines.emplace_back();
    result.lines[lines.front()].self += amount;
    result.lines[lines.back()].is_own = true;
    std::set<std::string> files;
    for (const SourceLine& line : std::set(lines.begin(), lines.end())) {
        result.lines[line].total += amount;
        if (files.insert(line.first).second) result.files[line.first] += amount;
    }
}

class Annotator {
public:
    Annotator(const Selection& selection, const AnnotationRequest& request, const AnnotationFiles& files,
              Diagnostics& warnings)
        : names_(selection.names),
          profile_(selection.profile()),
          request_(request),
          files_(files),
          warnings_(warnings) {}

    [[nodiscard]] Annotation heading_of(const Subject& subject) const {
        Annotation result{.image = profile_.functions[subject.function].image, .total = subject.total};
        if (subject.inlined_name.empty()) {
            result.symbol = names_.full(subject.function);
            result.brief = request_.whole_files() ? names_.label(subject.function) : names_.brief(subject.function);
            return result;
        }
        result.symbol = binary::demangle(subject.inlined_name);
        result.brief = names_.shorten(result.symbol, profile_.images[result.image]);
        for (const auto& [host, frames] : subject.frames) result.hosts.push_back(host);
        return result;
    }

    /// Returns why the subject can't be shown, if it can't.
    std::optional<Diagnostic> annotate(const Subject& subject, Annotation& result) const {
        const Image& image = profile_.images[result.image];
        if (image.kind == ImageKind::python) return annotate_python(subject, result);
        const binary::Binary* found = image.has_file() ? files_.images.binary(result.image) : nullptr;
        if ((found == nullptr || !found->code()) && annotate_from_memory(subject, result)) return std::nullopt;
        if (!image.has_file() && image.kind != ImageKind::vdso)
            return Diagnostic{fmt::format("the code of {} is in no file", image.name)};
        binary::Binary* binary = files_.images.binary(result.image);
        if (binary == nullptr || (!binary->code() && !request_.whole_files())) {
            if (files_.images.was_rebuilt(result.image) && (image.space == Space::user || !request_.symbol.empty()))
                refuse_rebuilt(result.image);
            return Diagnostic{fmt::format("the recorded build of {} was not found", image.name),
                              files_.images.advice(result.image, Need::code)};
        }
        for (const auto& [host, frames] : subject.frames) {
            std::map<LinkAddress, Amount> hits;
            for (const auto& [frame, amount] : frames) {
                const auto address = files_.images.link_address(result.image, profile_.frames[frame].address);
                charge_lines(result, subject.own_places(files_.lines.at(result.image, address)), amount);
                if (address) hits[*address] += amount;
            }
            if (request_.whole_files()) continue;
            const auto extent = extent_of(profile_.functions[host], *binary, hits);
            if (!extent && frames.empty()) return Diagnostic{"no sample was taken in its own code"};
            if (!extent)
                return Diagnostic{fmt::format("nothing in {} tells where its unnamed code starts and ends", image.name),
                                  "`kprof report --sort address` shows the addresses"};
            const RunningCode* running = running_code_of(profile_, host);
            result.is_from_memory |= running != nullptr;
            add_own_instructions(subject, host, list_instructions(result.image, *binary, *extent, running, hits),
                                 result);
        }
        if (request_.source) load_sources(result);
        return std::nullopt;
    }

    /// For a function that wasn't found, and may be in an image that has no names because only another build is here.
    void refuse_nameless_and_rebuilt() const {
        for (ImageId image = 0; image < profile_.images.size(); ++image) {
            if (profile_.images[image].naming == Naming::none && files_.images.was_rebuilt(image))
                refuse_rebuilt(image);
        }
    }

private:
    std::optional<Diagnostic> annotate_python(const Subject& subject, Annotation& result) const {
        if (!request_.source) return Diagnostic{"a function in Python has no instructions", "leave out --asm"};
        result.first_python_line = static_cast<u32>(profile_.functions[subject.function].start);
        for (const auto& [id, amount] : subject.frames.at(subject.function)) {
            const Frame& frame = profile_.frames[id];
            const binary::SourcePlace place{.file = profile_.source_files[frame.file], .line = frame.line};
            charge_lines(result, {&place, 1}, amount);
        }
        load_sources(result);
        return std::nullopt;
    }

    /// Without a file, addresses count from the function's start. Returns whether that could be done.
    bool annotate_from_memory(const Subject& subject, Annotation& result) const {
        const RunningCode* running = running_code_of(profile_, subject.function);
        if (running == nullptr || !request_.instructions || !subject.frames.contains(subject.function)) return false;
        const std::vector<binary::Instruction> code = list_running_code(*running, {}, 0);
        std::set<u64> targets;
        for (const binary::Instruction& instruction : code) {
            if (instruction.target) targets.insert(instruction.target->value);
        }
        for (const binary::Instruction& instruction : code)
            result.instructions.push_back({.address = instruction.address.value,
                                           .text = instruction.text,
                                           .is_jump_target = targets.contains(instruction.address.value)});
        for (const auto& [host, frames] : subject.frames) {
            if (host != subject.function)
                result.instructions.push_back({.text = "(not recorded)", .part = names_.brief(host)});
            for (const auto& [frame, amount] : frames) {
                const LinkAddress address{profile_.frames[frame].address - profile_.functions[host].start};
                const auto after = std::partition_point(
                    code.begin(), code.end(), [address](const auto& each) { return each.address <= address; });
                (host != subject.function ? result.instructions.back()
                                          : result.instructions[static_cast<size_t>(after - code.begin()) - 1])
                    .amount += amount;
                charge_lines(result, {}, amount);
            }
        }
        return result.is_from_memory = true;
    }

    /// The instructions as they ran if that is known, and what is to be said of them.
    [[nodiscard]] std::pair<std::vector<binary::Instruction>, Patches> code_of(ImageId image, binary::Binary& binary,
                                                                               const binary::Extent& part,
                                                                               const RunningCode* running) const {
        std::vector<binary::Instruction> in_file = binary::list_function(binary, part);
        if (profile_.images[image].space == Space::user) return {std::move(in_file), Patches{}};
        if (running != nullptr) {
            auto ran = list_running_code(*running, {part.start}, binary::shown_address(binary.file(), {part.start}));
            Patches patches = compare_with_file(ran, in_file);
            return {std::move(ran), std::move(patches)};
        }
        if (!patch_sites_.contains(image)) patch_sites_[image] = kernel::patch_sites(*binary.code());
        return {in_file, patches_listed(in_file, patch_sites_[image])};
    }

    [[noreturn]] void refuse_rebuilt(ImageId image) const {
        const std::string& name = profile_.images[image].name;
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

    [[nodiscard]] std::optional<binary::Extent> extent_of(const Function& function, binary::Binary& binary,
                                                          const std::map<LinkAddress, Amount>& hits) const {
        // pprof tells where the samples are, but not where their function starts.
        const bool has_start = function.start != no_address || function.name.empty() || hits.empty();
        const auto start = has_start ? files_.images.link_address(function.image, function.start) : hits.begin()->first;
        return start ? binary.function_at(*start) : std::nullopt;
    }

    void add_own_instructions(const Subject& subject, FunctionId host, std::vector<AnnotatedInstruction> all,
                              Annotation& result) const {
        if (subject.inlined_name.empty()) return result.instructions.swap(all);
        std::string heading = "inlined into " + names_.brief(host);
        for (AnnotatedInstruction& instruction : all) {
            instruction.places.resize(subject.own_places(instruction.places).size());
            if (instruction.places.empty() && instruction.amount.samples == 0) continue;
            instruction.part = std::exchange(heading, "");
            result.instructions.push_back(std::move(instruction));
        }
    }

    [[nodiscard]] std::vector<AnnotatedInstruction> list_instructions(ImageId image, binary::Binary& binary,
                                                                      const binary::Extent& function,
                                                                      const RunningCode* running,
                                                                      std::map<LinkAddress, Amount> hits) const {
        std::vector<AnnotatedInstruction> listed;
        std::vector<LinkAddress> addresses;
        std::set<LinkAddress> targets;
        const auto add = [&](LinkAddress address, std::string text, const Amount& amount) {
            listed.push_back({binary::shown_address(binary.file(), address), std::move(text), amount,
                              files_.lines.at(image, address)});
            addresses.push_back(address);
        };
        for (const binary::Extent& part : parts_of(binary, function, hits)) {
            const size_t first = addresses.size();
            auto [code, patches] = code_of(image, binary, part, part.start == function.start ? running : nullptr);
            for (binary::Instruction& instruction : code) {
                // A sample inside an instruction is in code that the kernel patched after loading it.
                Amount amount;
                for (auto hit = hits.lower_bound(instruction.address);
                     hit != hits.end() && hit->first < instruction.address + instruction.size; hit = hits.erase(hit))
                    amount += hit->second;
                if (instruction.target) targets.insert(*instruction.target);
                add(instruction.address, std::move(instruction.text), amount);
                listed.back().patch = patches[instruction.address];
            }
            if (first != 0 && first < addresses.size())
                listed[first].part = binary::shorten(binary::demangle(std::string(part.name)));
        }
        if (addresses.empty())
            warnings_.add(fmt::format("kprof can't disassemble the code of {}, so only its sampled addresses are shown",
                                      profile_.images[image].name));
        for (const auto& [address, amount] : hits) add(address, "(not decoded)", amount);
        for (size_t i = 0; i < addresses.size(); ++i) listed[i].is_jump_target = targets.contains(addresses[i]);
        return listed;
    }

    void load_sources(const Annotation& result) const {
        for (const auto& [file, amount] : result.files) files_.sources.load(result.image, file);
        for (const AnnotatedInstruction& instruction : result.instructions) {
            for (const binary::SourcePlace& place : instruction.places) files_.sources.load(result.image, place.file);
        }
    }

    const FunctionNames& names_;
    const Profile& profile_;
    const AnnotationRequest& request_;
    const AnnotationFiles& files_;
    Diagnostics& warnings_;
    mutable std::map<ImageId, std::map<LinkAddress, kernel::PatchSite>> patch_sites_;
};

void keep_only(FunctionId wanted, const FunctionNames& names, std::vector<Subject>& subjects) {
    std::erase_if(subjects, [&](const Subject& subject) {
        const auto is_wanted = [&](const auto& piece) { return names.identity(piece.first) == names.identity(wanted); };
        const std::string& name = names.profile().functions[wanted].name;
        const bool owns_it =
            name != without_cold(name) && names.image(subject.function).name == names.image(wanted).name;
        return !owns_it && std::none_of(subject.frames.begin(), subject.frames.end(), is_wanted);
    });
}

/// Hottest first. Throws if there are none.
std::vector<Subject> find_subjects(const Selection& selection, const AnnotationRequest& request,
                                   const AnnotationFiles& files, const Annotator& annotator) {
    const auto has_samples = [](const Subject& subject) { return subject.total.samples > 0; };
    std::vector<Subject> subjects = function_subjects(selection, request.symbol, request.source);
    if (subjects.empty() && request.symbol.empty()) fail("there are no samples to annotate");
    if (request.only) keep_only(*request.only, selection.names, subjects);
    std::vector<std::string> known;
    // Inlined copies have no function's id to go by.
    const bool has_own_code = request.only && selection.profile().functions[*request.only].start != no_address;
    if (!request.symbol.empty() && !has_own_code &&
        (request.inlined_too || std::none_of(subjects.begin(), subjects.end(), has_samples))) {
        for (Subject& copies : inlined_subjects(selection, request.symbol, files.lines, files.images, known))
            subjects.push_back(std::move(copies));
    }
    if (subjects.empty()) {
        annotator.refuse_nameless_and_rebuilt();
        for (FunctionId id = cut_function + 1; id < selection.profile().functions.size(); ++id)
            known.push_back(selection.names.brief(id));
        fail("no sampled function is called '{}'{}", request.symbol, suggest(request.symbol, known));
    }
    std::stable_sort(subjects.begin(), subjects.end(),
                     [](const Subject& a, const Subject& b) { return a.total.size() > b.total.size(); });
    // A match that was only ever a caller is of interest only if no other has samples.
    if (has_samples(subjects.front())) std::erase_if(subjects, std::not_fn(has_samples));
    return subjects;
}

}  // namespace

std::vector<Annotation> annotate(const Selection& selection, const AnnotationRequest& request,
                                 const AnnotationFiles& files, Diagnostics& warnings) {
    if (selection.event().kind == EventKind::timed)
        fail("{} is of whole calls, and has no lines or instructions; choose another event", selection.event().name);
    const Annotator annotator(selection, request, files, warnings);
    const std::vector<Subject> subjects = find_subjects(selection, request, files, annotator);
    const bool hottest_only = request.symbol.empty() && !request.whole_files();
    std::vector<Annotation> annotations;
    std::set<ImageId> images;
    std::map<std::pair<std::string, std::string>, double> obstacles;
    for (const Subject& subject : subjects) {
        if (hottest_only && !annotations.empty() &&
            (annotations.size() == most_hot_functions || selection.percent(subject.total.weight) < least_hot_percent))
            break;
        Annotation annotation = annotator.heading_of(subject);
        if (const auto obstacle = annotator.annotate(subject, annotation)) {
            obstacles[{obstacle->cause, obstacle->remedy}] += subject.total.weight;
        } else {
            images.insert(annotations.emplace_back(std::move(annotation)).image);
        }
    }
    if (annotations.empty()) {
        const auto [cause, remedy] =
            std::max_element(obstacles.begin(), obstacles.end(), [](const auto& a, const auto& b) {
                return a.second < b.second;
            })->first;
        fail("cannot annotate {}: {}", annotator.heading_of(subjects.front()).brief,
             Diagnostic{cause, remedy}.sentence());
    }
    for (const auto& [obstacle, weight] : obstacles)
        warnings.add(fmt::format("{:.1f}% is left out, because {}", selection.percent(weight), obstacle.first),
                     obstacle.second);
    files.lines.warn_of_gaps(warnings, images);
    files.sources.warn_of_gaps(warnings);
    return annotations;
}

}  // namespace kprof::analysis
