#include "symbolize/late_naming.hpp"

#include <set>

#include "base/text.hpp"
#include "kernel/kallsyms.hpp"
#include "kernel/modules.hpp"
#include "kernel/slide.hpp"
#include "kernel/symbol_cache.hpp"
#include "kernel/vmlinux.hpp"
#include "profile/interner.hpp"

namespace kprof::symbolize {
namespace {

bool is_hosts_kernel(const Image& image) { return image.space != Space::user && image.kind != ImageKind::guest; }

class Namer {
public:
    Namer(Profile& profile, ImageFiles& files) : profile_(profile), files_(files), interner_(profile) {}

    void run() {
        if (!files_.options().kallsyms.empty()) load_saved_kallsyms();

        std::map<ImageId, std::vector<FrameId>> unnamed;
        for (FrameId id = 0; id < profile_.frames.size(); ++id) {
            const Function& function = profile_.function_of(id);
            const Image& image = profile_.images[function.image];
            // A table may have been stripped in part, and the user may have a better one.
            const bool may_improve =
                image.naming != Naming::full || (image.kind == ImageKind::file && files_.options().names_places());
            if (function.name.empty() && profile_.frames[id].address != no_address && may_improve)
                unnamed[function.image].push_back(id);
        }
        for (const auto& [image, frames] : unnamed) {
            const ImageKind kind = profile_.images[image].kind;
            if (profile_.images[image].space != Space::user && !files_.options().kernel_symbols) continue;
            if (kind == ImageKind::kernel) name_kernel(image, frames);
            if (kind == ImageKind::module && !name_from_file(image, frames)) name_module_from_kallsyms(image, frames);
            if (kind == ImageKind::file || kind == ImageKind::vdso) name_from_file(image, frames);
        }
        // They come from the kernel's names, which may be about to go.
        assign_contexts(profile_);
        if (!files_.options().kernel_symbols) hide_kernel_names();
        for (const binary::Attempt& attempt : files_.attempts()) {
            if (attempt.in_search_folder && attempt.outcome == binary::Attempt::Outcome::other_build &&
                !has_used_file(attempt.image)) {
                profile_.warnings.add(fmt::format("{} was passed over: {}", attempt.path, attempt.reason));
            }
        }
    }

private:
    [[nodiscard]] bool has_used_file(const std::string& image) const {
        return std::any_of(files_.attempts().begin(), files_.attempts().end(), [&](const binary::Attempt& attempt) {
            return attempt.image == image && attempt.outcome != binary::Attempt::Outcome::other_build;
        });
    }

    /// `shift` turns an address in the image into one in `symbols`.
    void name_from_table(ImageId image, const std::vector<FrameId>& frames, const auto& symbols, u64 shift) {
        for (const FrameId id : frames) {
            Frame& frame = profile_.frames[id];
            if (const auto symbol = symbols.find({frame.address + shift}))
                frame.function = interner_.function(image, symbol->name, symbol->start - shift);
        }
        profile_.images[image].naming = Naming::full;
    }

    bool name_from_file(ImageId image, const std::vector<FrameId>& frames) {
        Image& description = profile_.images[image];
        // The recorder has already had all that a stripped file can give.
        if (description.naming != Naming::none && !files_.file(image, binary::Need::symbols)) return false;
        binary::Binary* binary = files_.binary(image);
        if (binary == nullptr || (description.addressing == Addressing::file_offset && !binary->code())) return false;
        if (description.addressing == Addressing::file_offset) convert_to_link_addresses(image);
        for (const FrameId id : frames) {
            Frame& frame = profile_.frames[id];
            const auto link = files_.link_address(image, frame.address);
            const auto extent = link ? binary->function_at(*link) : std::nullopt;
            if (extent)
                frame.function = interner_.function(image, extent->name, frame.address - (link->value - extent->start));
        }
        description.naming = std::max(description.naming, binary->has_full_symbols() ? Naming::full : Naming::exported);
        return true;
    }

    void convert_to_link_addresses(ImageId image) {
        for (Frame& frame : profile_.frames) {
            if (profile_.functions[frame.function].image == image)
                frame.address = files_.link_address(image, frame.address).value_or(LinkAddress{no_address}).value;
        }
        profile_.images[image].addressing = Addressing::link;
    }

    static u64 base_in(const kernel::Kallsyms& symbols, const Image& image) {
        return (image.addressing == Addressing::stext ? symbols.stext() : symbols.base()).value;
    }

    /// A listing has no build-id, but it must agree with any names that the trace has.
    void load_saved_kallsyms() {
        const std::string& path = files_.options().kallsyms;
        saved_ = kernel::Kallsyms::load(path);
        for (const Function& function : profile_.functions) {
            const Image& image = profile_.images[function.image];
            if (image.kind != ImageKind::kernel || function.name.empty() || function.start == no_address) continue;
            const u64 start = base_in(*saved_, image) + function.start;
            const binary::Extent* symbol = saved_->core().find(start);
            if (symbol != nullptr && symbol->start == start) continue;
            throw Error(fmt::format("{} is not of the kernel that was recorded ({}): it has no function where {} was; "
                                    "leave out --kallsyms to use the names in the trace",
                                    path, identity_of(image).describe(), function.name),
                        Error::Kind::wrong_build);
        }
    }

    const kernel::Kallsyms* running_kallsyms() {
        if (!running_) running_ = kernel::KallsymsReader(files_.options().roots.proc).take();
        return *running_ ? &**running_ : nullptr;
    }

    /// Of the running kernel, perhaps at other addresses.
    std::optional<kernel::Kallsyms> cached_symbols() {
        const kernel::SymbolCache cache(kernel::SymbolCache::usual_folder(),
                                        kernel::Identity::running(files_.options().roots).build_id);
        auto found =
            cache.has_file() ? cache.load(kernel::head_of_kallsyms(files_.options().roots.proc)) : std::nullopt;
        return found ? std::optional(std::move(found->symbols)) : std::nullopt;
    }

    [[nodiscard]] std::vector<u64> outermost_addresses(ImageId image) const {
        constexpr size_t enough = 2000;
        std::vector<u64> addresses;
        for (const Sample& sample : profile_.samples) {
            if (profile_.threads[sample.thread].tid == 0 || !profile_.events[sample.event].is_cost()) continue;
            StackId outermost = sample.stack;
            while (profile_.image_of(profile_.leaf(profile_.stacks[outermost].caller)).space != Space::user)
                outermost = profile_.stacks[outermost].caller;
            const FrameId frame = profile_.leaf(outermost);
            if (outermost != sample.stack && profile_.function_of(frame).image == image &&
                profile_.frames[frame].address != no_address)
                addresses.push_back(profile_.frames[frame].address);
            if (addresses.size() == enough) break;
        }
        return addresses;
    }

    /// Makes the image's addresses count from `_text`, which is at `base` in `symbols`.
    bool replace_anchor(ImageId image, const std::vector<FrameId>& frames, const binary::SymbolTable& symbols,
                        u64 base) {
        const auto shift = kernel::fit_to_entry_points(symbols, outermost_addresses(image));
        if (!shift) {
            profile_.warnings.add("the kernel's hidden base can't be worked out from these samples",
                                  "record with call stacks, or with -k");
            return false;
        }
        for (const FrameId id : frames) profile_.frames[id].address += *shift - base;
        profile_.images[image].addressing = Addressing::text;
        profile_.warnings.add(
            "kernel names are unverified: the kernel's base was hidden while recording, and was fitted to the stacks");
        return true;
    }

    void name_kernel(ImageId image, const std::vector<FrameId>& frames) {
        const Image& description = profile_.images[image];
        const bool anchored = description.addressing == Addressing::anchor;
        const bool is_running = identity_of(description).compare(kernel::Identity::running(files_.options().roots)) ==
                                kernel::Identity::Match::same;
        const bool was_named = !files_.options().kernels.empty();
        // Fitting an anchor goes by the alignment of the true addresses.
        if (is_running && !was_named && !saved_ && !anchored) {
            if (const auto own = cached_symbols())
                return name_from_table(image, frames, *own, base_in(*own, description));
        }
        const kernel::Kallsyms* listing = was_named    ? nullptr
                                          : saved_     ? &*saved_
                                          : is_running ? running_kallsyms()
                                                       : nullptr;
        if (listing != nullptr) {
            if (anchored && !replace_anchor(image, frames, listing->core(), listing->base().value)) return;
            if (saved_)
                profile_.warnings.add(
                    fmt::format("kernel names from {} are unverified: a list of symbols has no build-id",
                                files_.options().kallsyms));
            return name_from_table(image, frames, listing->core(), base_in(*listing, description));
        }
        const auto vmlinux = files_.file(image, binary::Need::symbols);
        if (!vmlinux) return;
        const auto text = anchored ? kernel::find_base_symbol(*vmlinux, "_text") : std::nullopt;
        if (!anchored || (text && replace_anchor(image, frames, files_.binary(image)->symbols(), text->value)))
            name_from_file(image, frames);
    }

    void name_module_from_kallsyms(ImageId image, const std::vector<FrameId>& frames) {
        const Image& description = profile_.images[image];
        const std::string name = description.name.substr(0, description.name.rfind(".ko"));
        if (saved_) {
            const binary::SymbolTable symbols = saved_->module(name);
            if (symbols.all().empty()) return;
            // A module's code starts at the start of a page.
            profile_.warnings.add(fmt::format("module names from {} are unverified: a list of symbols has no build-id",
                                              files_.options().kallsyms));
            return name_from_table(image, frames, symbols, symbols.all().front().start / 4096 * 4096);
        }
        for (kernel::LoadedModule& module : kernel::list_modules(files_.options().roots)) {
            if (module.name != name) continue;
            kernel::inspect_module(module, files_.options().roots);
            const kernel::Kallsyms* listing =
                binary::same_build_id(module.build_id, description.build_id) ? running_kallsyms() : nullptr;
            if (listing != nullptr)
                name_from_table(image, frames, listing->module(name, kernel::veneers_of(module)), module.base.value);
        }
    }

    void hide_kernel_names() {
        const ImageId kernel = interner_.image({.name = std::string(kernel_image_name), .space = Space::kernel});
        const FunctionId whole = interner_.function(kernel, "");
        for (Frame& frame : profile_.frames) {
            if (is_hosts_kernel(profile_.images[profile_.functions[frame.function].image])) frame = {.function = whole};
        }
        // No pattern may seem to match what no frame has.
        for (Function& function : profile_.functions) {
            if (is_hosts_kernel(profile_.images[function.image])) function = {.image = kernel};
        }
        // Names that weren't wanted aren't missing.
        for (Image& image : profile_.images) image.naming = is_hosts_kernel(image) ? Naming::full : image.naming;
        profile_.running_code.clear();
    }

    Profile& profile_;
    ImageFiles& files_;
    Interner interner_;
    std::optional<kernel::Kallsyms> saved_;
    std::optional<std::optional<kernel::Kallsyms>> running_;
};

}  // namespace

void name_remaining_frames(Profile& profile, ImageFiles& files) { Namer(profile, files).run(); }

}  // namespace kprof::symbolize
