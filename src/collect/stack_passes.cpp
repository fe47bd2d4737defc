#include "collect/stack_passes.hpp"

namespace kprof::collect {
namespace {

/// True too where nothing tells.
bool may_be_one_function(const unwind::Location& a, const unwind::Location& b) {
    if (a.range == nullptr || b.range == nullptr || a.range->module != b.range->module) return a.range == b.range;
    if (a.range->module == nullptr) return true;
    const std::lock_guard lock(a.range->module->mutex);
    const auto start_of = [](const unwind::Location& place) {
        const auto function = place.range->module->binary.function_at({place.address.value - place.range->bias});
        return function ? function->start : 0;
    };
    return start_of(a) == start_of(b);
}

/// A precise event knows the sampled address better than the registers do. Since then the thread may have made a call,
/// or left the function.
void use_sampled_address(const PendingSample& sample, StackDraft& stack) {
    const events::SampleRecord& record = sample.record;
    std::vector<unwind::Location>& frames = stack.user;
    if (record.mode == events::Mode::kernel || frames.empty() || frames.front().address == record.ip) return;
    const unwind::Location sampled{record.ip, sample.code->find(record.ip)};
    if (!may_be_one_function(sampled, frames.front())) {
        if (frames.size() > 1 && may_be_one_function(sampled, frames[1])) {
            frames.erase(frames.begin());
        } else {
            frames.insert(frames.begin(),
                          {.stack_address = frames.front().stack_address, .gap_above = CutReason::skid});
        }
    }
    frames.front().address = sampled.address;
    frames.front().range = sampled.range;
}

/// During exec the registers are those of a program that no longer exists.
void drop_replaced_program(const PendingSample& sample, StackDraft& stack) {
    if (sample.record.mode != events::Mode::kernel || stack.user.size() != 1 || stack.user.front().range != nullptr)
        return;
    stack.user.clear();
    stack.user_cut.reset();
}

/// A sample that has skidded belongs to user space, even where nothing says to which part.
void keep_skidded_sample(const PendingSample& sample, StackDraft& stack) {
    if (sample.has_skidded && stack.user.empty()) stack.user.emplace_back();
}

void explain_cut(const PendingSample& sample, StackDraft& stack) {
    if (sample.has_brief_copy && stack.user_cut == CutReason::copy_size) stack.user_cut = CutReason::brief_copy;
    if (sample.lacks_registers && stack.user_cut && stack.user_cut != CutReason::copy_size &&
        stack.user_cut != CutReason::missing_file)
        stack.user_cut = CutReason::hidden_registers;
}

}  // namespace

std::vector<StackPass> usual_passes() {
    return {use_sampled_address, drop_replaced_program, keep_skidded_sample, explain_cut};
}

}  // namespace kprof::collect
