// What a driver's author would measure. Writing a number to a parameter does that many of its thing.
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include <linux/workqueue.h>

static __always_inline void busy_for(u64 microseconds) {
    const u64 end = ktime_get_ns() + microseconds * 1000;
    while (ktime_get_ns() < end) {
        for (int turn = 0; turn < 200; ++turn) asm volatile("nop");
    }
}

static unsigned int usual = 500;
module_param(usual, uint, 0600);

static __attribute__((noipa)) void driver_step(unsigned int number) {
    busy_for(number % 100 == 50 ? 200 * usual : usual);
}

static __attribute__((noipa)) void driver_descend(unsigned int depth) {
    if (depth > 1) driver_descend(depth - 1);
    busy_for(20000);
}

static __attribute__((noipa)) void driver_allocate(unsigned int size) {
    void* block = kmalloc(size, GFP_KERNEL);
    OPTIMIZER_HIDE_VAR(block);
    kfree(block);
}

static DEFINE_MUTEX(driver_lock);
static DECLARE_COMPLETION(is_held);

static void hold(struct work_struct* work) {
    mutex_lock(&driver_lock);
    complete(&is_held);
    msleep(100);
    mutex_unlock(&driver_lock);
}
static DECLARE_WORK(holder, hold);

static void contend(unsigned int number) {
    schedule_work(&holder);
    wait_for_completion(&is_held);
    mutex_lock(&driver_lock);
    mutex_unlock(&driver_lock);
    flush_work(&holder);
}

static void descend(unsigned int number) { driver_descend(5); }

static void allocate(unsigned int number) { driver_allocate(number % 10 == 0 ? 3333 : 777); }

static int repeat(const char* text, const struct kernel_param* parameter) {
    void (*const action)(unsigned int) = parameter->arg;
    for (unsigned int number = 0; number < simple_strtoul(text, NULL, 10); ++number) action(number);
    return 0;
}
module_param_call(steps, repeat, NULL, driver_step, 0200);
module_param_call(recursions, repeat, NULL, descend, 0200);
module_param_call(allocations, repeat, NULL, allocate, 0200);
module_param_call(contentions, repeat, NULL, contend, 0200);

// While it is on, a fifth of the CPU's time goes to a timer, which runs in a softirq.
static bool ticking;

static void driver_tick(struct timer_list* timer) {
    mod_timer(timer, jiffies + msecs_to_jiffies(40));
    if (READ_ONCE(ticking)) busy_for(8800);
}
static DEFINE_TIMER(ticker, driver_tick);
module_param(ticking, bool, 0600);

static int __init begin(void) {
    mod_timer(&ticker, jiffies + 1);
    return 0;
}

static void __exit end(void) { del_timer_sync(&ticker); }

module_init(begin);
module_exit(end);
MODULE_LICENSE("Dual MIT/GPL");
