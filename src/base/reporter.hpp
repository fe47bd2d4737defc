#pragma once

#include <string>

namespace kprof {

/// How lower layers speak to the user without knowing about terminals. This base class stays silent.
class Reporter {
public:
    virtual ~Reporter() = default;

    virtual void warn(const std::string& /*message*/) {}
    /// Of what is going on; no fault.
    virtual void note(const std::string& /*message*/) {}
    /// For --verbose.
    virtual void detail(const std::string& /*message*/) {}
    /// `fraction` is negative where the end isn't known.
    virtual void progress(const std::string& /*activity*/, double /*fraction*/) {}
};

}  // namespace kprof
