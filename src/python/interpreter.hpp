#pragma once

#include <memory>
#include <vector>

#include "binary/binary.hpp"
#include "python/protocol.h"

namespace kprof::python {

/// A build of CPython, as its binary tells of itself. The walker only guesses, from what fits the memory.
struct Interpreter {
    /// Of Python 3; 0 for any that is older than 3.8.
    u8 minor = 0;
    bool free_threaded = false;
    /// The function that runs bytecode, in one piece or two.
    std::vector<binary::Extent> evaluator;

    /// Null for any other binary, most of which take little reading.
    static std::shared_ptr<const Interpreter> in(binary::Binary& binary);

    [[nodiscard]] bool is_supported() const;
    [[nodiscard]] bool is_one_of(const python_versions& versions) const {
        return minor >= versions.first && minor <= versions.last && free_threaded == (versions.free_threaded != 0);
    }
    [[nodiscard]] bool evaluates_at(LinkAddress address) const;
    /// Such as "Python 3.15".
    [[nodiscard]] std::string name() const;
};

constexpr std::string_view supported_versions = "3.8 to 3.14";

}  // namespace kprof::python
