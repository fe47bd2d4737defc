#include "collect/stack_passes.hpp"

namespace kprof::collect {
namespace {

/// A precise event knows the sampled address better than the registers do.
void use_sampled_address(const PendingSample& sample, StackDraft& stack) {
    const events::SampleRecord& record = sample.record;
    if (record.mode == events::Mode::kernel || stack.user.empty() || stack.user.front().address == record.ip) return;
    stack.user.front().address = record.ip;
    stack.user.front().range = sample.code->find(record.ip);
}

/// During exec the registers are those of a program that no longer exists.
void drop_replaced_program(const PendingSample& sample, StackDraft& stack) {
    if (sample.record.mode != events::Mode::kernel || stack.user.size() != 1 || stack.user.front().range != nullptr)
        return;
    stack.user.clear();
    stack.user_cut.reset();
}

void explain_cut(const PendingSample& sample, StackDraft& stack) {
    if (sample.has_brief_copy && stack.user_cut == CutReason::copy_size) stack.user_cut = CutReason::brief_copy;
    if (sample.lacks_registers && stack.user_cut && stack.user_cut != CutReason::copy_size &&
        stack.user_cut != CutReason::missing_file)
        stack.user_cut = CutReason::hidden_registers;
}

}  // namespace

std::vector<StackPass> usual_passes() { return {use_sampled_address, drop_replaced_program, explain_cut}; }

}  // namespace kprof::collect
