// Keeps one CPU in an interrupt handler for 3 ms of every 10.3.
#include <linux/hrtimer.h>
#include <linux/module.h>

static struct hrtimer timer;

static enum hrtimer_restart hold(struct hrtimer* self) {
    const u64 end = ktime_get_ns() + 3000000;
    while (ktime_get_ns() < end) {
    }
    hrtimer_forward_now(self, 10300000);
    return HRTIMER_RESTART;
}

static int __init begin(void) {
    hrtimer_init(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED);
    timer.function = hold;
    hrtimer_start(&timer, 1000000, HRTIMER_MODE_REL_PINNED);
    return 0;
}

static void __exit end(void) { hrtimer_cancel(&timer); }

module_init(begin);
module_exit(end);
MODULE_LICENSE("Dual MIT/GPL");
