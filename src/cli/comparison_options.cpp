#include "cli/comparison_options.hpp"

namespace kprof::cli {
namespace {

u64 positive_time(const std::string& word) {
    const double length = seconds(word);
    if (length < 0.001) fail("'{}' is not a number of seconds from 0.001 up", word);
    return static_cast<u64>(length * 1e9);
}

diff::Judged judged_from(const std::string& word, const std::vector<std::string>& known) {
    const std::vector<std::string> names = split_list(word);
    if (names.empty()) fail("the list is empty");
    for (const std::string& name : names) {
        if (std::count(known.begin(), known.end(), name) == 0)
            fail("'{}' is not one of {}{}", name, join(known, ", "), suggest(name, known));
    }
    const auto has = [&names](const char* name) { return std::count(names.begin(), names.end(), name) != 0; };
    return {has("cost"), has("elapsed"), has("memory")};
}

}  // namespace

std::vector<Option> schedule_options(trial::Schedule& schedule) {
    using Word = const std::string&;
    return {
        {0, "repeat", "N", "Runs of each (default: 10)",
         [&schedule](Word word) {
             schedule.repeat = positive_number(word, 100'000);
             schedule.max_time = 0;
         }},
        {0, "max-time", "SECONDS",
         "In place of --repeat, go on until the verdict is sure, or this long\nNo round is begun that would end later, "
         "except the warm-up and the first of each kind. False alarms are no more likely than with --repeat.",
         [&schedule](Word word) {
             schedule.max_time = positive_time(word);
             schedule.repeat = trial::Schedule().repeat;
         }},
        {0, "warmup", "N", "Unrecorded runs of each first (default: 1)",
         [&schedule](Word word) { schedule.warmups = word == "0" ? 0 : positive_number(word); }},
        {0, "timeout", "SECONDS",
         "A run that takes longer is ended, and is an error\nTwo that share a CPU get twice as long, or more if they "
         "use several when alone.",
         [&schedule](Word word) { schedule.timeout = positive_time(word); }},
        {'F', "freq", "HZ", "Samples a second (default: 3999)",
         [&schedule](Word word) { schedule.frequency = positive_number(word); }},
    };
}

std::vector<Option> judging_options(trial::Settings& settings) {
    using Word = const std::string&;
    const auto limit = [](std::optional<double>& target) {
        return [&target](Word word) { target = percentage(word, 1e9); };
    };
    const std::vector<std::string> figures{"cost", "elapsed", "memory"};
    diff::ComparisonOptions& judging = settings.judging;
    return {
        {0, "judge", "LIST",
         "What decides the verdict (default: cost for diff, all for gate), of cost,elapsed,memory\nAll three are shown "
         "whether they are judged or not. The cost is that of the event, by function and in total.",
         [&judging, figures](Word word) { judging.judged = judged_from(word, figures); }, nullptr, figures},
        {0, "threshold", "PCT", "The least growth of a function that counts (default: 5, or 100 if not interleaved)",
         limit(judging.threshold)},
        {0, "total-threshold", "PCT",
         "The least growth of the whole that counts (default: 3, or 50 if not interleaved)",
         limit(judging.total_threshold)},
        {0, "min-share", "PCT",
         "The least part of the old total that a function's change must be (default: 0.5, or 5 if not interleaved)",
         limit(judging.min_share)},
        {0, "elapsed-threshold", "PCT",
         "The least growth of elapsed time that counts (default: 5, or 50 if not interleaved)\nIt must also be a "
         "millisecond.",
         limit(judging.elapsed_threshold)},
        {0, "memory-threshold", "PCT",
         "The least growth of peak memory that counts (default: 10)\nThat is the resident size of the command's "
         "largest "
         "process. The growth must also be 256 KiB.",
         limit(judging.memory_threshold)},
        {0, "ignore", "GLOB",
         "Functions that never decide the verdict, by themselves or through the total; repeatable or comma-separated",
         [&judging](Word word) {
             for (std::string& glob : split_list(word)) judging.ignore.push_back(std::move(glob));
         }},
        {0, "strict", "", "An inconclusive result also exits with 1", [&settings](Word) { settings.strict = true; }},
    };
}

void require_consistent(const std::vector<std::string>& names) {
    const auto has = [&names](const char* name) { return std::count(names.begin(), names.end(), name) != 0; };
    if (has("repeat") && has("max-time")) fail("max-time takes the place of repeat; give one of them");
}

}  // namespace kprof::cli
