#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace kprof {

/// A program's arguments, if they are known. Copies share the words, since every fork has its parent's.
class Arguments {
public:
    using Words = std::vector<std::string>;

    Arguments() = default;
    explicit Arguments(Words words) : words_(std::make_shared<const Words>(std::move(words))) {}

    explicit operator bool() const { return words_ != nullptr; }
    const Words& operator*() const { return *words_; }
    [[nodiscard]] std::optional<Words> copy() const { return words_ ? std::optional(*words_) : std::nullopt; }

    bool operator==(const Arguments& other) const { return !(*this < other) && !(other < *this); }
    bool operator<(const Arguments& other) const { return other.words_ && (!words_ || *words_ < *other.words_); }

private:
    std::shared_ptr<const Words> words_;
};

}  // namespace kprof
