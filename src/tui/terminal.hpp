#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>

#include "render/style.hpp"
#include "tui/keys.hpp"
#include "tui/terminal_guard.hpp"

struct screen;

namespace kprof::tui {

using render::Ink;

/// The colour of a box. It brings its own text colour, so that it reads on light and dark terminals alike.
enum class Fill { none, program, library, kernel, module, match, neutral, grew, grew_much, shrank, shrank_much };

struct Look {
    Ink ink = Ink::plain;
    bool reverse = false;
    Fill fill = Fill::none;
};

/// The whole screen and the keyboard, for as long as it lives.
class Terminal {
public:
    /// Why there can be none; "" if there can. It takes the locale from the environment, so no other thread may run.
    static std::string prepare(FILE* output);

    Terminal(FILE* output, bool colour);
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;
    ~Terminal();

    [[nodiscard]] size_t rows() const;
    [[nodiscard]] size_t columns() const;
    [[nodiscard]] bool has_colour() const { return has_colour_; }

    void blank();
    /// Any text, cut to `width` and to the screen. Returns the column after it.
    size_t put(size_t row, size_t column, std::string_view text, Look look = {}, size_t width = SIZE_MAX);
    /// The same, with spaces up to that width.
    void fill(size_t row, size_t column, std::string_view text, Look look, size_t width);
    void show();
    /// What has been drawn, a line for each row.
    [[nodiscard]] std::vector<std::string> contents() const;

    /// Never waits.
    std::optional<Key> next_key();
    /// Until there may be a key, or `other` can be read.
    void wait(int other);

private:
    void take_size();
    void pause();
    /// After a pause, kprof may be continued in the background, where it must leave the terminal alone.
    [[nodiscard]] bool is_in_background() const;
    [[nodiscard]] std::wstring drawable(std::string_view text) const;

    int output_;
    std::unique_ptr<FILE, int (*)(FILE*)> keyboard_;
    TerminalGuard guard_;
    ::screen* screen_ = nullptr;
    std::string farewell_;
    std::vector<Key> clicks_;
    bool has_colour_ = false;
    bool is_unicode_ = false;
    bool has_hung_up_ = false;
    bool is_paused_ = false;
};

}  // namespace kprof::tui
