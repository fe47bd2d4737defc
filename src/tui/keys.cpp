#include "tui/keys.hpp"

namespace kprof::tui {

char32_t Key::motion() const {
    constexpr char32_t control = 0x1f;
    switch (code) {
        case 'h':
            return left;
        case 'j':
            return down;
        case 'k':
            return up;
        case 'l':
            return right;
        case 'g':
            return home;
        case 'G':
            return end;
        case 'b' & control:
            return page_up;
        case 'f' & control:
            return page_down;
        default:
            return code;
    }
}

}  // namespace kprof::tui
