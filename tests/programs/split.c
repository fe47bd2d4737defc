// Spends 60, 30 and 10% of its time in three functions. The argument is the total in seconds.
#include <stdlib.h>

#include "spin.h"

#ifndef TEN
#define TEN 0.1
#endif

KEEP void sixty(double seconds) { SPIN(seconds * 0.6); }
KEEP void thirty(double seconds) { SPIN(seconds * 0.3); }
KEEP void ten(double seconds) { SPIN(seconds * TEN); }

KEEP void work(double seconds) {
    sixty(seconds);
    thirty(seconds);
    ten(seconds);
}

int main(int count, char** arguments) {
    work(count > 1 ? strtod(arguments[1], NULL) : 1);
    return 0;
}
