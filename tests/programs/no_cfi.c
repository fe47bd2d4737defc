// Calls hand-written assembly that has no call frame information.
#include "spin.h"

void bare_leaf(long turns);
void saves_registers(long turns);
void with_data(long turns);

KEEP void work(void) {
    while (cpu_seconds() < 0.5) {
        bare_leaf(1000000);
        saves_registers(1000000);
        with_data(1000000);
    }
}

int main(void) {
    work();
    return 0;
}
