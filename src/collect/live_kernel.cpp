#include "collect/live_kernel.hpp"

#include "kernel/bpf.hpp"

namespace kprof::collect {

SuppliedKernelNames SuppliedKernelNames::from(const std::shared_ptr<const kernel::Kallsyms>& symbols) {
    return {[symbols](u64 address) { return symbols->find({address}); }, symbols->base().value, symbols->base(),
            symbols->has_text() ? Addressing::text : Addressing::stext};
}

LiveKernel::LiveKernel(Profile& profile, Interner& interner, const SystemRoots& roots,
                       std::optional<SuppliedKernelNames> supplied)
    : KernelFrames(interner), profile_(profile), roots_(roots), watcher_(roots), core_(std::move(supplied)) {
    const auto identity = kernel::Identity::running(roots);
    kernel_ = {.name = std::string(kernel_image_name),
               .kind = ImageKind::kernel,
               .space = Space::kernel,
               .naming = Naming::full,
               .build_id = identity.build_id,
               .release = identity.release,
               .version = identity.version};
    if (core_) kernel_.addressing = core_->addressing;
    cache_ = {kernel::SymbolCache::usual_folder(), identity.build_id};
}

void LiveKernel::refresh() { watcher_.update(modules_); }

void LiveKernel::read_ahead() {
    if (cache_.has_file()) {
        cached_ = std::async(std::launch::async, [this] { return cache_.load(kernel::head_of_kallsyms(roots_.proc)); });
    } else {
        read_into_cache();
    }
}

void LiveKernel::read_into_cache() {
    reader_.emplace(roots_.proc, [this](const kernel::Kallsyms& symbols) { cache_.store(symbols); });
}

void LiveKernel::load_core() {
    has_core_ = true;
    auto found = cached_.valid() ? cached_.get() : std::nullopt;
    if (found) {
        core_symbols_ = std::make_shared<const kernel::Kallsyms>(std::move(found->symbols));
    } else {
        if (!reader_) read_into_cache();
        load_kallsyms(monotonic_time());
        core_symbols_ = kallsyms_;
    }
    if (!core_symbols_) return;
    core_ = SuppliedKernelNames::from(core_symbols_);
    if (found) core_->base = found->base;
    kernel_.addressing = core_->addressing;
}

void LiveKernel::forget_frames(u64 time) {
    core_frames_ = {};
    places_ = {};
    std::erase_if(module_names_, [&](const auto& entry) {
        return modules_[entry.first].gone && modules_[entry.first].last_seen < time;
    });
    for (auto& [index, names] : module_names_) names.frames = {};
}

void LiveKernel::load_kallsyms(u64 time) {
    const bool is_first = !std::exchange(has_listing_, true);
    if (!reader_) reader_.emplace(roots_.proc);
    const u64 read_at = reader_->started();
    auto parsed = reader_->take();
    reader_.reset();
    kallsyms_ = parsed ? std::make_shared<const kernel::Kallsyms>(std::move(*parsed)) : nullptr;
    look_at_modules();
    refresh();
    if (!kallsyms_) return;
    if (is_first) {
        add_bpf_snapshot(time);
        add_trampolines(*kallsyms_);
    }
    // Taken at once, while it is certain that this listing is of these very modules.
    for (size_t index = 0; index < modules_.size(); ++index) {
        const kernel::ModuleLifetime& lifetime = modules_[index];
        if (lifetime.first_seen > read_at || module_names_.contains(index)) continue;
        // One that has gone since the reading began may be in it, unless a namesake has followed.
        const auto is_namesake = [&](const kernel::ModuleLifetime& other) {
            return other.module.name == lifetime.module.name;
        };
        if (lifetime.gone &&
            std::any_of(modules_.begin() + static_cast<ptrdiff_t>(index) + 1, modules_.end(), is_namesake))
            continue;
        binary::SymbolTable symbols = kallsyms_->module(lifetime.module.name, kernel::veneers_of(lifetime.module));
        if (!lifetime.gone || !symbols.all().empty()) module_names_[index] = {kallsyms_, std::move(symbols), {}};
    }
}

void LiveKernel::add_bpf_snapshot(u64 time) {
    const binary::SymbolTable programs = kallsyms_->module("bpf");
    const auto loaded = programs.all().empty() ? std::map<u64, kernel::BpfFunction>() : kernel::bpf_functions();
    const u64 listed_at = monotonic_time();
    for (const binary::Extent& program : programs.all()) {
        const auto exact = loaded.find(program.start);
        // It may have taken the place of the one that ran.
        if (exact != loaded.end() && time + exact->second.age < listed_at) continue;
        const u64 size = exact != loaded.end() ? exact->second.size : std::min<u64>(program.size, 4096);
        if (!has_generated({program.start}, size))
            note_symbol({{program.start}, size, false, std::string(program.name)});
    }
}

void LiveKernel::add_trampolines(const kernel::Kallsyms& listing) {
    for (const char* maker : {"__builtin__ftrace", "__builtin__kprobes"}) {
        const binary::SymbolTable trampolines = listing.module(maker);
        for (const binary::Extent& each : trampolines.all())
            note_symbol({{each.start}, std::min<u64>(each.size, 4096), false, std::string(each.name)});
    }
}

binary::Extent LiveKernel::symbol_for(RuntimeAddress address, u64 time) {
    if (!has_core_) load_core();
    if (auto symbol = core_ ? core_->find(address - core_->base + core_->table_base) : std::nullopt) {
        symbol->start += core_->base.value - core_->table_base;
        return *symbol;
    }
    if (const events::KernelSymbolRecord* symbol = generated_at(address))
        return {symbol->name, symbol->start.value, symbol->size};
    if (const auto module = module_at(address, time)) {
        const binary::Extent* symbol = names_of(*module, time).symbols.find(address.value);
        return symbol != nullptr ? *symbol : binary::Extent();
    }
    if (!core_symbols_ || !core_) return {"", address.value};
    return {core_symbols_->symbol_at({address - core_->base + core_->table_base}), address.value};
}

std::optional<binary::Extent> LiveKernel::place_of(FunctionId function, u64 time) {
    const auto address = places_.find(function);
    if (address == places_.end()) return std::nullopt;
    const binary::Extent symbol = symbol_for({address->second}, time);
    return symbol.name == profile_.functions[function].name ? std::optional(symbol) : std::nullopt;
}

std::optional<size_t> LiveKernel::module_at(RuntimeAddress address, u64 time) const {
    // A module's size counts memory that lies elsewhere, so the nearest start below the address decides.
    std::optional<size_t> nearest;
    u64 least_distance = ~u64{0};
    for (size_t index = 0; index < modules_.size(); ++index) {
        const kernel::ModuleLifetime& lifetime = modules_[index];
        const auto consider = [&](RuntimeAddress start, u64 last_seen) {
            const u64 distance = address - start;
            const bool present = time >= lifetime.first_seen && time <= last_seen;
            if (distance >= lifetime.module.size || distance >= least_distance || !present) return;
            least_distance = distance;
            nearest = index;
        };
        consider(lifetime.module.base, lifetime.last_seen);
        if (time > lifetime.last_seen_loading) continue;
        if (const auto init = lifetime.module.sections.find(".init.text"); init != lifetime.module.sections.end())
            consider(init->second, lifetime.last_seen_loading);
    }
    return nearest;
}

LiveKernel::ModuleNames& LiveKernel::names_of(size_t index, u64 time) {
    if (!module_names_.contains(index) && !modules_[index].gone) load_kallsyms(time);
    return module_names_[index];
}

FrameId LiveKernel::module_frame(size_t index, RuntimeAddress address, u64 time) {
    ModuleNames& names = names_of(index, time);
    if (const auto known = names.frames.find(address.value); known != names.frames.end()) return known->second;
    const kernel::LoadedModule& module = modules_[index].module;
    const binary::Extent* symbol = names.symbols.find(address.value);
    // Past the last symbol is the module's data, or another's code in the part of its size that lies elsewhere.
    if (symbol == nullptr && !names.symbols.all().empty() && address - module.base < module.size)
        return names.frames[address.value] = nameless_frame(kernel_);

    Image image{.name = kernel::module_image_name(module.name),
                .kind = ImageKind::module,
                .space = Space::module,
                .addressing = Addressing::start,
                .naming = symbol != nullptr ? Naming::full : Naming::none,
                .build_id = module.build_id,
                .release = kernel_.release,
                .version = kernel_.version,
                .out_of_tree = module.out_of_tree};
    for (const auto& [name, start] : module.sections) {
        if (!name.starts_with(".init") || modules_[index].last_seen_loading != 0)
            image.sections[name] = start - module.base;
    }
    if (symbol == nullptr) return names.frames[address.value] = nameless_frame(image, address - module.base);
    const FunctionId function =
        interner_.function(interner_.image(image), symbol->name, symbol->start - module.base.value);
    places_[function] = address.value;
    return names.frames[address.value] = interner_.frame({.function = function, .address = address - module.base});
}

FrameId LiveKernel::named_frame(std::string_view function, std::string_view module) {
    if (!has_core_) load_core();
    const Image image =
        module.empty()
            ? kernel_
            : Image{.name = kernel::module_image_name(module), .space = Space::module, .naming = Naming::full};
    return interner_.frame({.function = interner_.function(interner_.image(image), function)});
}

FrameId LiveKernel::frame(RuntimeAddress address, u64 time) {
    if (const auto known = core_frames_.find(address.value); known != core_frames_.end()) return known->second;
    if (!has_core_) load_core();
    if (const auto symbol = core_ ? core_->find(address - core_->base + core_->table_base) : std::nullopt) {
        const FunctionId function =
            interner_.function(interner_.image(kernel_), symbol->name, symbol->start - core_->table_base);
        places_[function] = address.value;
        return core_frames_[address.value] = interner_.frame({.function = function, .address = address - core_->base});
    }
    if (const auto generated = generated_frame(address)) {
        places_[profile_.frames[*generated].function] = address.value;
        return *generated;
    }
    if (!core_) return anchored_frame(kernel_, address, this_processor);
    if (const auto module = module_at(address, time)) return module_frame(*module, address, time);
    if (!has_listing_) {
        load_kallsyms(time);
        return frame(address, time);
    }
    if (kallsyms_) {
        profile_.warnings.add(
            "some kernel code has no name and is shown as [unknown]: generated code, or a module in the moment of its "
            "loading or unloading");
    } else {
        profile_.warnings.add("the addresses of modules were hidden, so their time is under vmlinux as [unknown]",
                              "record after `sudo sysctl kernel.kptr_restrict=0`");
    }
    return nameless_frame(kernel_);
}

}  // namespace kprof::collect
