#pragma once

#include <string>
#include <vector>

namespace kprof {

/// Something that a reader should know before trusting the figures.
struct Diagnostic {
    std::string cause;
    /// Empty if nothing can be done.
    std::string remedy;

    [[nodiscard]] std::string sentence() const { return remedy.empty() ? cause : cause + "; " + remedy; }
    bool operator==(const Diagnostic&) const = default;
};

/// Distinct diagnostics, in the order in which they came. Past 200, a last one says that there were more.
class Diagnostics {
public:
    void add(std::string cause, std::string remedy = "");
    void add(const Diagnostics& others);

    [[nodiscard]] const std::vector<Diagnostic>& all() const { return all_; }
    [[nodiscard]] std::vector<std::string> sentences() const;
    bool operator==(const Diagnostics&) const = default;

private:
    std::vector<Diagnostic> all_;
};

}  // namespace kprof
