// A known call graph with both kinds of recursion. Of 1 s, `leaf` has 0.3 under `even` and 0.2 under `walk`; `walk`
// itself has 0.3, `even` 0.1 and `odd` 0.1.
#include "spin.h"

KEEP void leaf(double seconds) { SPIN(seconds); }

KEEP void walk(int depth) {
    SPIN(0.1)
    if (depth > 1) {
        walk(depth - 1);
    } else {
        leaf(0.2);
    }
}

void even(int depth);

KEEP void odd(int depth) {
    SPIN(0.1)
    even(depth - 1);
}

KEEP void even(int depth) {
    SPIN(0.05)
    if (depth > 0) {
        odd(depth - 1);
    } else {
        leaf(0.3);
    }
}

int main(void) {
    walk(3);
    even(2);
    return 0;
}
