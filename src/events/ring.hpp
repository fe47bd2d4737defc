#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/file.hpp"

namespace kprof::events {

/// The buffer through which the kernel delivers one CPU's records.
class Ring {
public:
    /// `pages` is a power of two. Nothing, with errno set, on failure.
    static std::optional<Ring> map(const Descriptor& event, size_t pages);

    /// Hands over each waiting record, which is valid only during the call, and frees its space.
    void drain(const std::function<void(Bytes)>& consume);

private:
    explicit Ring(Mapping mapping) : mapping_(std::move(mapping)) {}

    Mapping mapping_;
    std::string straddling_;
};

}  // namespace kprof::events
