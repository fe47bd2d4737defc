#include "python/walker.hpp"

namespace kprof::python {

struct Walker::State {
    Diagnostic obstacle{"this kprof was built without its Python walker"};
    std::optional<u64> loaded_at;
    u64 overflows = 0;
};

Walker::Walker() : state_(std::make_unique<State>()) {}
Walker::~Walker() = default;

void Walker::load() {}
std::optional<Diagnostic> Walker::obstacle() const { return state_->obstacle; }
std::optional<u64> Walker::loaded_at() const { return state_->loaded_at; }
u64 Walker::take_overflows() { return state_->overflows; }
void Walker::connect(events::EventSet::Taps /*taps*/) {}  // NOLINT(performance-unnecessary-value-param)

}  // namespace kprof::python
