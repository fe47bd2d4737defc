#include "runtimes/jit_process.hpp"

#include "base/clock.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace kprof::runtimes {

void JitProcess::use_jitdump(Descriptor file) {
    if (jitdump_file_ || !file) return;
    jitdump_file_ = std::move(file);
    names_.expect_times();
    // A recording that is read from a file has only one round.
    round_ = 0;
}

void JitProcess::announce(Announcement code) {
    if (code.name.starts_with("py::")) trampolines_[code.start] = code.size;
    names_.add(std::move(code));
}

void JitProcess::read_descriptions(u64 round) {
    const Announce take = [this](Announcement code) { announce(std::move(code)); };
    if (std::exchange(round_, round) == round) return;
    if (inheritance_.parent) inheritance_.parent->read_descriptions(round);
    if (perf_map_) perf_map_->read(take);
    constexpr size_t piece = size_t{32} << 20;
    while (jitdump_file_ && jitdump_position_ < limits::inflated_bytes) {
        const size_t used = jitdump_.read(read_at(jitdump_file_, jitdump_position_, piece), take);
        if (used == 0) break;
        jitdump_position_ += used;
    }
}

u64 JitProcess::trampoline_frame(RuntimeAddress address) const {
    auto entry = trampolines_.upper_bound(address.value);
    if (entry == trampolines_.begin() || address.value - std::prev(entry)->first >= std::prev(entry)->second)
        return inheritance_.parent ? inheritance_.parent->trampoline_frame(address) : 0;
    const auto& [start, size] = *--entry;
    // It is `sub rsp, 8; call rcx; add rsp, 8; ret`, perhaps after an `endbr64`.
    constexpr u64 plain_size = 11;
    const u64 offset = address.value - start;
    return offset == 0 || offset + plain_size == size || offset + 1 == size ? 8 : 16;
}

CodeNames::Name JitProcess::inherited_name(u64 address, u64 mapped_at) const {
    for (const Inheritance* from = &inheritance_; from->parent; from = &from->parent->inheritance_) {
        from->parent->names_.advance_to(from->time);
        // A line's time is that of the last one that was read with it, a moment later. In memory that came after the
        // fork,
        // parent and child are likely to have put different code.
        const u64 leeway = mapped_at <= from->time && !from->parent->has_jitdump() ? 60 * millisecond : 0;
        if (auto name = from->parent->names_.name_since(address, from->time, leeway)) return name;
    }
    return nullptr;
}

bool JitProcess::names(const Visit& visit, bool is_binary) {
    names_.advance_to(visit.time);
    const u64 earliest = is_binary ? visit.mapped_at : 0;
    if (const auto announced = names_.announced_at(visit.address.value)) return *announced >= earliest;
    return !is_binary && inherited_name(visit.address.value, visit.mapped_at);
}

FunctionId JitProcess::function_of(size_t site) {
    const CodeNames::Name& name = names_.sites()[site].name;
    // Without a start, every compilation of a function is the same function.
    return name ? interner_.function(profile_.functions[uses_[site].nameless].image, *name) : uses_[site].nameless;
}

FrameId JitProcess::frame(const Visit& visit, std::optional<FrameId> in_file) {
    const auto& [address, mapped_at, time, is_leaf] = visit;
    const size_t site = names_.visit(address.value, time, is_leaf);
    if (site == uses_.size()) {
        if (!nameless_ && !in_file) {
            const Image image{.name = fmt::format("[JIT] tid {}", pid_),
                              .kind = ImageKind::anonymous,
                              .addressing = Addressing::runtime};
            nameless_ = interner_.function(interner_.image(image), "");
        }
        Frame frame = in_file ? profile_.frames[*in_file] : Frame{.function = *nameless_, .address = address.value};
        uses_.push_back({.nameless = frame.function, .mapped_at = mapped_at});
        names_.supply(site, inherited_name(address.value, mapped_at));
        frame.function = function_of(site);
        uses_.back().frame = interner_.new_frame(frame);
    }
    uses_[site].samples += is_leaf ? 1 : 0;
    return uses_[site].frame;
}

void JitProcess::settle(u64 time, SampleSink& sink) {
    if (std::max(jitdump_position_, perf_map_ ? perf_map_->size() : 0) >= limits::inflated_bytes && was_sampled())
        profile_.warnings.add(fmt::format(
            "names in generated code may be out of date: only the first {} MiB of a perf map or jitdump are read",
            limits::inflated_bytes >> 20));
    names_.advance_to(time);
    for (const size_t site : names_.take_changes()) {
        const FunctionId function = function_of(site);
        if (std::exchange(profile_.frames[uses_[site].frame].function, function) != function)
            sink.renamed(uses_[site].frame);
    }
}

void JitProcess::finish(SampleSink& sink) {
    std::string unfinished;
    if (perf_map_) {
        perf_map_->read_unfinished_line([&](Announcement code) {
            unfinished = code.name;
            announce(std::move(code));
        });
    }
    names_.advance_to(never);
    supply_inherited_names();
    for (const CodeNames::Site& site : names_.sites()) {
        if (site.name && *site.name == unfinished)
            profile_.warnings.add(fmt::format(
                "the name {} may be cut short: it is on the last line of a perf map, which has no end", unfinished));
    }
    settle(never, sink);
}

void JitProcess::supply_inherited_names() {
    for (size_t index = 0; index < uses_.size(); ++index)
        names_.supply(index, inherited_name(names_.sites()[index].address, uses_[index].mapped_at));
}

void JitProcess::end_part(u64 time, SampleSink& sink) {
    names_.advance_to(time);
    supply_inherited_names();
    settle(time, sink);
    // A buffer is written out when it is full, wherever in a record that is.
    const bool holds_some_back =
        (jitdump_file_ && static_cast<u64>(jitdump_file_.status().st_size) > jitdump_position_) ||
        (perf_map_ && perf_map_->ends_within_a_line());
    if (holds_some_back && was_sampled())
        profile_.warnings.add(
            "names in generated code are unverified: a runtime had not written out all of them when this part "
            "ended, and may have reused addresses");
}

void JitProcess::forget_frames() {
    names_.forget_sites();
    uses_ = {};
    nameless_.reset();
}

JitProcess::Unnamed JitProcess::unnamed() const {
    Unnamed unnamed;
    for (size_t index = 0; index < uses_.size(); ++index) {
        const CodeNames::Site& site = names_.sites()[index];
        if (!site.name) (site.disputed ? unnamed.disputed : unnamed.undescribed) += uses_[index].samples;
    }
    return unnamed;
}

}  // namespace kprof::runtimes
