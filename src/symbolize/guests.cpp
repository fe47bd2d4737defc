#include "symbolize/guests.hpp"

#include <set>

#include "base/input_file.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "kernel/kallsyms.hpp"
#include "kernel/modules.hpp"
#include "kernel/slide.hpp"
#include "profile/interner.hpp"

namespace kprof::symbolize {

struct GuestNames::Source {
    GuestFile file;
    std::unique_ptr<binary::Binary> vmlinux;
    std::string listing;
    /// By module, with the kernel's own under "".
    std::map<std::string_view, binary::SymbolTable> tables;

    explicit Source(GuestFile given) : file(std::move(given)) { file.is_vmlinux ? open_vmlinux() : read_listing(); }

    void open_vmlinux() {
        const auto elf = binary::ElfFile::open(file.path);
        if (!elf || !elf->has_symbol_table())
            fail("cannot use {} as a guest's vmlinux: {}", file.path,
                 elf                       ? "it has no symbols"
                 : open_regular(file.path) ? "it is not an ELF file"
                                           : describe_errno());
        vmlinux = std::make_unique<binary::Binary>(elf, nullptr, binary::SymbolTable::Rules::kernel);
        tables[""] = vmlinux->symbols();
    }

    void read_listing() {
        const InputFile input(file.path);
        std::string storage;
        listing = decode_text(input.bytes(), storage);
        std::map<std::string_view, std::vector<binary::SymbolTable::Candidate>> candidates;
        for (const binary::ListedSymbol& line : kernel::parse_saved_listing(listing, file.path)) {
            if (line.is_code()) candidates[line.module].push_back(line.candidate());
        }
        if (candidates.empty()) fail("{} lists no function; use a copy of the guest's /proc/kallsyms", file.path);
        for (auto& [module, symbols] : candidates) tables[module] = kernel::table_without_sections(std::move(symbols));
    }

    /// The module, and the function in it.
    [[nodiscard]] std::pair<std::string_view, const binary::Extent*> find(u64 address) const {
        std::pair<std::string_view, const binary::Extent*> nearest;
        for (const auto& [module, symbols] : tables) {
            const binary::Extent* found = symbols.find(address);
            if (found != nullptr && (nearest.second == nullptr || found->start > nearest.second->start))
                nearest = {module, found};
        }
        return nearest;
    }

    /// How far the guest has moved its kernel from the file's addresses; nothing if the file is to name nothing.
    std::optional<u64> slide_for(const std::vector<u64>& addresses, Diagnostics& warnings) const {
        const kernel::SlideFit fit = vmlinux ? kernel::fit_to_instructions(*vmlinux, addresses) : kernel::SlideFit();
        if (fit.slide) return fit.slide;
        const auto named = static_cast<size_t>(std::count_if(
            addresses.begin(), addresses.end(), [this](u64 address) { return find(address).second != nullptr; }));
        if (!fit.is_refuted && 2 * named >= addresses.size()) {
            warnings.add(fmt::format(
                "names from {} are unverified: {}", file.path,
                vmlinux ? "the samples don't tell where the guest loaded its kernel, so it is taken not to have moved"
                        : "nothing shows that the list is of this boot of the guest"));
            return 0;
        }
        warnings.add(fmt::format("{} is not used: {}", file.path,
                                 fit.is_refuted ? "the guest's samples fit it nowhere, so it is another build"
                                 : vmlinux      ? "the samples are too few to tell where the guest loaded its kernel"
                                                : "most of the guest's addresses are in none of its functions"),
                     "give --guest-kallsyms a copy of /proc/kallsyms from this boot of the guest");
        return std::nullopt;
    }
};

GuestFile GuestFile::parse(const std::string& word, bool is_vmlinux) {
    const size_t colon = word.find(':');
    const auto pid = colon != std::string::npos ? parse_unsigned(word.substr(0, colon)) : std::nullopt;
    if (!pid || *pid > INT32_MAX) return {std::nullopt, word, is_vmlinux};
    return {static_cast<u32>(*pid), word.substr(colon + 1), is_vmlinux};
}

std::string GuestFile::spell() const { return pid ? fmt::format("{}:{}", *pid, path) : path; }

GuestNames::GuestNames(const std::vector<GuestFile>& files) {
    for (const GuestFile& file : files) sources_.push_back(std::make_unique<Source>(file));
    // A listing has the addresses that ran, and the modules too.
    std::stable_partition(sources_.begin(), sources_.end(), [](const auto& source) { return !source->vmlinux; });
}

GuestNames::~GuestNames() = default;

const GuestNames::Source* GuestNames::source_for(const std::string& pid, bool is_only_machine) const {
    for (const auto& source : sources_) {
        // A vmlinux is fitted to each machine, while a listing is of one boot.
        if (source->file.pid ? std::to_string(*source->file.pid) == pid : is_only_machine || source->vmlinux)
            return source.get();
    }
    return nullptr;
}

std::vector<FrameId> GuestNames::apply(Profile& profile) const {
    if (sources_.empty()) return {};
    std::map<std::string, std::vector<FrameId>> machines;
    for (FrameId id = 0; id < profile.frames.size(); ++id) {
        const Image& image = profile.image_of(id);
        if (image.kind == ImageKind::guest && image.space != Space::user) machines[image.path].push_back(id);
    }
    Interner interner(profile);
    std::vector<FrameId> renamed;
    std::vector<std::string> pids;
    std::set<std::string> used;
    for (const auto& [pid, frames] : machines) {
        pids.push_back(pid);
        const Source* source = source_for(pid, machines.size() == 1);
        if (source == nullptr) continue;
        used.insert(source->file.pid || machines.size() > 1 ? source->file.spell() : "");
        std::vector<u64> addresses;
        for (const FrameId id : frames) addresses.push_back(profile.frames[id].address);
        const std::optional<u64> slide = source->slide_for(addresses, profile.warnings);
        for (const FrameId id : slide ? frames : std::vector<FrameId>()) {
            const auto [module, symbol] = source->find(profile.frames[id].address - *slide);
            if (symbol == nullptr) continue;
            Image image = profile.image_of(id);
            image.name =
                module.empty() ? std::string(guest_kernel_image_name) : "guest-" + kernel::module_image_name(module);
            image.space = module.empty() ? Space::kernel : Space::module;
            profile.frames[id].function =
                interner.function(interner.image(image), symbol->name, symbol->start + *slide);
            renamed.push_back(id);
        }
    }
    for (const auto& source : sources_) {
        if (used.contains(source->file.pid || machines.size() > 1 ? source->file.spell() : "")) continue;
        profile.warnings.add(
            fmt::format("{} is not used: {}", source->file.path,
                        pids.empty() ? "no sample is in the kernel of a virtual machine"
                                     : "the samples are of the virtual machines with the pids " + join(pids, ", ")),
            pids.empty() ? "" : "say which it is for, as PID:FILE");
    }
    return renamed;
}

}  // namespace kprof::symbolize
