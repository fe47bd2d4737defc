#include "base/diagnostics.hpp"

#include <algorithm>

namespace kprof {

void Diagnostics::add(std::string cause, std::string remedy) {
    constexpr size_t most = 200;
    if (all_.size() > most) return;
    Diagnostic added{std::move(cause), std::move(remedy)};
    // Some formats keep only the sentence.
    const std::string sentence = added.sentence();
    if (std::any_of(all_.begin(), all_.end(), [&](const Diagnostic& known) { return known.sentence() == sentence; }))
        return;
    all_.push_back(all_.size() < most ? std::move(added) : Diagnostic{"there are more warnings than these"});
}

void Diagnostics::add(const Diagnostics& others) {
    for (const Diagnostic& other : others.all_) add(other.cause, other.remedy);
}

std::vector<std::string> Diagnostics::sentences() const {
    std::vector<std::string> sentences;
    sentences.reserve(all_.size());
    for (const Diagnostic& diagnostic : all_) sentences.push_back(diagnostic.sentence());
    return sentences;
}

}  // namespace kprof
