#include "tui/terminal.hpp"

#include <fcntl.h>
#include <langinfo.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <clocale>

#include "base/environment.hpp"
#include "base/unicode.hpp"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <termcap.h>

namespace kprof::tui {
namespace {

/// Standard input may have brought the trace.
std::unique_ptr<FILE, int (*)(FILE*)> open_keyboard() {
    return {
        isatty(STDIN_FILENO) != 0 ? fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "r") : std::fopen("/dev/tty", "re"),
        std::fclose};
}

std::string capability(const char* name) {
    const char* text = tigetstr(name);
    return text != nullptr && std::string_view(text).find("$<") == std::string_view::npos ? text : "";
}

/// Of 256 colours, and of eight. The first are middle tones, which stand out from black and from white.
using Colour = std::pair<int, int>;

int colour_pair_of(const Look& look) {
    constexpr std::array<Colour, 8> inks{{{-1, -1},
                                          {-1, -1},
                                          {-1, -1},
                                          {160, COLOR_RED},
                                          {28, COLOR_GREEN},
                                          {136, COLOR_YELLOW},
                                          {133, COLOR_MAGENTA},
                                          {31, COLOR_CYAN}}};
    constexpr std::array<Colour, 11> fills{{{-1, -1},
                                            {222, COLOR_YELLOW},
                                            {151, COLOR_GREEN},
                                            {215, COLOR_RED},
                                            {182, COLOR_RED},
                                            {207, COLOR_MAGENTA},
                                            {252, COLOR_WHITE},
                                            {217, COLOR_YELLOW},
                                            {203, COLOR_RED},
                                            {153, COLOR_CYAN},
                                            {75, COLOR_CYAN}}};
    const auto choose = [](const Colour& colour) { return COLORS >= 256 ? colour.first : colour.second; };
    if (look.fill != Fill::none)
        return alloc_pair(choose({16, COLOR_BLACK}), choose(fills.at(static_cast<size_t>(look.fill))));
    const int ink = choose(inks.at(static_cast<size_t>(look.ink)));
    return ink < 0 ? 0 : alloc_pair(ink, -1);
}

wchar_t ascii_for(char32_t code) {
    constexpr std::u32string_view drawn = U"…▸▾←→↑↓›‹–×±≤▏░⋮·▁▂▃▄▅▆▇█";
    constexpr std::string_view plain = "~+-<>^v><-x~<|.:-_.:-=+*#";
    static_assert(drawn.size() == plain.size());
    return drawn.find(code) < plain.size() ? plain[drawn.find(code)] : '?';
}

/// A quick click is two events at once. The latest comes first.
std::vector<Key> mouse_keys() {
    std::vector<Key> keys;
    for (MEVENT event{}; getmouse(&event) == OK;) {
        for (const auto& [mask, code] : {std::pair(BUTTON1_PRESSED, Key::press),
                                         {BUTTON1_RELEASED, Key::release},
                                         {BUTTON4_PRESSED, Key::wheel_up},
                                         {BUTTON5_PRESSED, Key::wheel_down}}) {
            if ((event.bstate & mask) != 0 && event.x >= 0 && event.y >= 0)
                keys.push_back({code, static_cast<size_t>(event.y), static_cast<size_t>(event.x)});
        }
    }
    return keys;
}

std::optional<Key> translate(wint_t code, bool is_function_key) {
    static const std::map<wint_t, char32_t> function_keys{
        {KEY_UP, Key::up},         {KEY_DOWN, Key::down},           {KEY_LEFT, Key::left},     {KEY_RIGHT, Key::right},
        {KEY_PPAGE, Key::page_up}, {KEY_NPAGE, Key::page_down},     {KEY_HOME, Key::home},     {KEY_END, Key::end},
        {KEY_ENTER, Key::enter},   {KEY_BACKSPACE, Key::backspace}, {KEY_BTAB, Key::back_tab}, {KEY_F(1), '?'}};
    static const std::map<wint_t, char32_t> controls{{'\n', Key::enter},     {'\r', Key::enter}, {'\b', Key::backspace},
                                                     {0x7f, Key::backspace}, {'\t', Key::tab},   {0x1b, Key::escape},
                                                     {'\f', Key::redraw}};
    const auto& known = is_function_key ? function_keys : controls;
    if (const auto found = known.find(code); found != known.end()) return Key{found->second};
    return is_function_key ? std::nullopt : std::optional(Key{code});
}

}  // namespace

std::string Terminal::prepare(FILE* output) {
    if (isatty(fileno(output)) == 0) return "standard output is not a terminal";
    if (!open_keyboard()) return "there is no terminal to read keys from";
    if (environment("TERM").empty() || environment("TERM") == "dumb") return "TERM names no terminal with a screen";
    if (tgetent(nullptr, environment("TERM").c_str()) != 1)
        return fmt::format("terminfo has no terminal '{}' (install ncurses-term, or set TERM=xterm-256color)",
                           environment("TERM"));
    static_cast<void>(std::setlocale(LC_CTYPE, ""));
    return "";
}

Terminal::Terminal(FILE* output, bool colour)
    : output_(fileno(output)),
      keyboard_(open_keyboard()),
      guard_(output_),
      screen_(keyboard_ ? newterm(nullptr, output, keyboard_.get()) : nullptr),
      is_unicode_(std::string_view(nl_langinfo(CODESET)) == "UTF-8") {
    if (screen_ == nullptr) fail("cannot draw on a terminal of the kind '{}'", environment("TERM"));
    const bool has_mouse =
        mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, nullptr) != 0;
    farewell_ = (has_mouse ? "\x1b[?1006;1000l" : "") + capability("sgr0") + capability("cnorm") + capability("rmkx") +
                capability("rmcup") + '\r';
    TerminalGuard::arm(farewell_);
    cbreak();
    noecho();
    nonl();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(50);
    mouseinterval(0);
    curs_set(0);
    // Terminfo knows only the forms that keys have in application mode, which not everything on the way honours.
    for (const auto& [text, code] : {std::pair("\x1b[A", KEY_UP),
                                     {"\x1b[B", KEY_DOWN},
                                     {"\x1b[C", KEY_RIGHT},
                                     {"\x1b[D", KEY_LEFT},
                                     {"\x1b[H", KEY_HOME},
                                     {"\x1b[F", KEY_END},
                                     {"\x1b[1~", KEY_HOME},
                                     {"\x1b[4~", KEY_END}})
        define_key(text, code);
    has_colour_ = colour && has_colors() && start_color() == OK && use_default_colors() == OK;
    take_size();
}

Terminal::~Terminal() {
    if (!is_paused_) endwin();
    TerminalGuard::arm("");
    delscreen(screen_);
}

size_t Terminal::rows() const { return static_cast<size_t>(getmaxy(stdscr)); }
size_t Terminal::columns() const { return static_cast<size_t>(getmaxx(stdscr)); }

void Terminal::take_size() {
    winsize size{};
    if (ioctl(output_, TIOCGWINSZ, &size) == 0 && size.ws_row != 0 && size.ws_col != 0)
        resize_term(size.ws_row, size.ws_col);
    clearok(curscr, true);
}

void Terminal::blank() { werase(stdscr); }
void Terminal::show() {
    if (!is_paused_) wrefresh(stdscr);
}

std::vector<std::string> Terminal::contents() const {
    std::vector<std::string> texts(rows());
    for (size_t row = 0; row < texts.size(); ++row) {
        std::wstring wide(columns() * CCHARW_MAX + 1, 0);
        mvwinnwstr(stdscr, static_cast<int>(row), 0, wide.data(), static_cast<int>(wide.size() - 1));
        for (const wchar_t code : std::wstring_view(wide.c_str())) texts[row] += to_utf8(static_cast<char32_t>(code));
        texts[row].erase(texts[row].find_last_not_of(' ') + 1);
    }
    return texts;
}

std::wstring Terminal::drawable(std::string_view text) const {
    std::wstring wide;
    for (const char32_t code : code_points(text)) {
        const auto character = static_cast<wchar_t>(code);
        const size_t width = code < 0x80 ? 1 : display_width(to_utf8(code));
        // The columns were counted by Unicode's widths, which the C library may not know.
        const bool is_known = code < 0x80 || (is_unicode_ && wcwidth(character) == static_cast<int>(width));
        wide.append(is_known ? 1 : width, is_known ? character : ascii_for(code));
    }
    return wide;
}

size_t Terminal::put(size_t row, size_t column, std::string_view text, Look look, size_t width) {
    if (row >= rows() || column >= columns() || width == 0) return column;
    const std::string shown = clip(printable(text), std::min(width, columns() - column));
    const bool is_bold = look.ink == Ink::bold || (!has_colour_ && (look.fill == Fill::match || look.ink == Ink::red));
    const attr_t attributes = (is_bold ? A_BOLD : 0) | (look.ink == Ink::dim && !look.reverse ? A_DIM : 0) |
                              (look.reverse ? A_REVERSE : 0) |
                              (!has_colour_ && look.fill == Fill::match ? A_UNDERLINE : 0);
    int pair = has_colour_ && !look.reverse ? std::max(colour_pair_of(look), 0) : 0;
    wattr_set(stdscr, attributes, 0, &pair);
    mvwaddwstr(stdscr, static_cast<int>(row), static_cast<int>(column), drawable(shown).c_str());
    return column + display_width(shown);
}

void Terminal::fill(size_t row, size_t column, std::string_view text, Look look, size_t width) {
    const size_t after = put(row, column, text, look, width);
    const size_t end = std::min(column + std::min(width, columns()), columns());
    if (after < end) put(row, after, std::string(end - after, ' '), look);
}

void Terminal::pause() {
    if (!std::exchange(is_paused_, true)) endwin();
    TerminalGuard::arm("");
    TerminalGuard::pause();
}

bool Terminal::is_in_background() const { return tcgetpgrp(output_) > 0 && tcgetpgrp(output_) != getpgrp(); }

std::optional<Key> Terminal::next_key() {
    if (has_hung_up_) return Key{Key::hangup};
    const TerminalGuard::Notice notice = guard_.take_notice();
    if (notice == TerminalGuard::Notice::pause) pause();
    if (is_paused_ && is_in_background()) return std::nullopt;
    if (std::exchange(is_paused_, false) || notice != TerminalGuard::Notice::none) {
        TerminalGuard::arm(farewell_);
        // A shell may have changed the modes while kprof was stopped.
        reset_prog_mode();
        take_size();
        show();
        return Key{Key::redraw};
    }
    for (wint_t code = 0; clicks_.empty();) {
        const int kind = wget_wch(stdscr, &code);
        if (kind == ERR) return std::nullopt;
        if (kind == KEY_CODE_YES && code == KEY_MOUSE) clicks_ = mouse_keys();
        const std::optional<Key> key = translate(code, kind == KEY_CODE_YES);
        if (key && key->code == Key::redraw) take_size();
        if (key) return key;
    }
    const Key click = clicks_.back();
    clicks_.pop_back();
    return click;
}

void Terminal::wait(int other) {
    std::array<pollfd, 3> entries{
        {{fileno(keyboard_.get()), POLLIN, 0}, {guard_.descriptor(), POLLIN, 0}, {other, POLLIN, 0}}};
    // What is typed meanwhile is the shell's, and no signal need tell of the return to the foreground.
    if (is_paused_) entries.front().events = 0;
    poll(entries.data(), entries.size(), is_paused_ ? 200 : -1);
    has_hung_up_ = (entries.front().revents & (POLLHUP | POLLERR | POLLNVAL)) != 0;
}

}  // namespace kprof::tui
