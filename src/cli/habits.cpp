#include "cli/habits.hpp"

#include <array>

namespace kprof::cli {

std::span<const Habit> habits() {
    static constexpr std::array all{
        Habit{"timechart", "`kprof report --view timeline` shows cost over time"},
        Habit{"buildid-list evlist", "use `kprof info`"},
        Habit{"archive buildid-cache", "it is not needed, since the names are in the trace"},
        Habit{"inject", "it is not needed, since `kprof record` reads jitdump files and perf maps itself"},
        Habit{"sched lock", "`kprof record --off-cpu` shows where threads block, and for how long"},
        Habit{"probe ftrace",
              "`kprof record --count-calls GLOB` counts the calls of kernel functions, and `--time-calls` times any "
              "function"},
        Habit{"trace", "`kprof record -e raw_syscalls:sys_enter` shows where system calls come from"},
        Habit{"mem c2c", "kprof doesn't sample memory accesses; that is left to perf"},
        Habit{"operf", "use `kprof record`"},
        Habit{"opreport", "use `kprof report`, or `kprof report --view apps`"},
        Habit{"opannotate", "use `kprof annotate`"},
        Habit{"ophelp", "use `kprof list`"},
        Habit{"oparchive", "use `kprof export -o copy.kprof`"},
        Habit{"opgprof", "use `kprof export -d IMAGE -o gmon.out`"},
        Habit{"gprof", "use `kprof report --view gprof`"},
        Habit{"opcontrol kgmon start stop dump save reset shutdown status",
              "use `kprof session start`, or another action of `kprof session`"},
    };
    return all;
}

}  // namespace kprof::cli
