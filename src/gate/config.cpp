#include "gate/config.hpp"

#include <fcntl.h>

#include "base/input_file.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "gate/toml.hpp"

namespace kprof::gate {
namespace {

constexpr size_t largest_config = 1 << 20;

constexpr std::string_view first_config =
    R"(# What `kprof gate BASE` builds and measures. `man kprof-gate` has every key.
# Commands run at the top of a fresh copy of each revision, which has none of the files that git ignores.

# Optimise as for a release, and don't strip. Leave it out if there is nothing to build.
build = "make -j4"

# These are the defaults. Each may also be set for one benchmark.
# judge = ["cost", "elapsed", "memory"]
# total-threshold = 3      # percent of CPU time; about 1 is within reach
# threshold = 5            # percent of one function's
# elapsed-threshold = 5
# memory-threshold = 10
# repeat = 10              # or max-time = 60, to stop as soon as the verdict is sure
# together = true          # both revisions run at once; false if they would share a port or a file

# A benchmark does the same work each time, and takes about a second.
[benchmarks.main]
run = "./app input.txt"
)";

struct Entry {
    std::string key;
    const toml::node* value = nullptr;
    size_t line = 0;
};

/// In the order of the file, which the library doesn't keep.
std::vector<Entry> entries_of(const toml::table& table) {
    std::vector<Entry> entries;
    for (const auto& [key, value] : table) entries.push_back({std::string(key.str()), &value, key.source().begin.line});
    std::stable_sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) { return a.line < b.line; });
    return entries;
}

/// As it would be typed after the option.
std::string word_for(const toml::node& value) {
    if (value.is_string()) return value.ref<std::string>();
    if (value.is_integer()) return std::to_string(value.ref<i64>());
    if (value.is_floating_point()) return fmt::format("{}", value.ref<double>());
    if (!value.is_array()) fail("the value must be a number, a string or a list of strings");
    std::vector<std::string> items;
    for (const toml::node& item : *value.as_array()) {
        if (!item.is_string()) fail("the items of a list must be strings");
        items.push_back(item.ref<std::string>());
    }
    return join(items, ",");
}

bool truth_of(const toml::node& value) {
    if (!value.is_boolean()) fail("the value must be true or false, without quotes");
    return value.ref<bool>();
}

std::string command_of(const toml::node& value) {
    if (!value.is_string() || trim(value.ref<std::string>()).empty())
        fail("the value must be a shell command, in quotes");
    return value.ref<std::string>();
}

class ConfigReader {
public:
    ConfigReader(const std::string& path, const trial::Settings& usual, const KeysFor& keys_for)
        : path_(path), usual_(usual), keys_for_(keys_for) {}

    Config read(const toml::table& top) {
        Config config;
        std::optional<Entry> benchmarks;
        for (const Entry& entry : entries_of(top)) {
            if (entry.key == "build") {
                at(entry, [&] { config.build = command_of(*entry.value); });
            } else if (entry.key == "benchmarks") {
                benchmarks = entry;
            } else {
                shared_.push_back(entry);
            }
        }
        trial::Settings checked = usual_;
        apply(shared_, checked, {"build", "benchmarks"});
        if (benchmarks && !benchmarks->value->is_table())
            refuse(*benchmarks, "each must be a table, as [benchmarks.NAME]");
        for (const Entry& entry : benchmarks ? entries_of(*benchmarks->value->as_table()) : std::vector<Entry>())
            config.benchmarks.push_back(read_benchmark(entry));
        if (config.benchmarks.empty())
            fail("{} has no benchmarks; add a table such as [benchmarks.NAME], with run = \"COMMAND\"", path_);
        return config;
    }

private:
    [[noreturn]] void refuse(const Entry& entry, const std::string& fault) const {
        fail("{}:{}: {}: {}", path_, entry.line, entry.key, fault);
    }

    void at(const Entry& entry, const std::function<void()>& action) const {
        try {
            action();
        } catch (const Error& error) {
            refuse(entry, error.what());
        }
    }

    Benchmark read_benchmark(const Entry& table) const {
        if (!table.value->is_table())
            refuse(table,
                   fmt::format("a benchmark is a table: [benchmarks.{}], and then run = \"COMMAND\"", table.key));
        if (trim(table.key).empty()) refuse(table, "a benchmark needs a name");
        Benchmark benchmark{.name = table.key, .settings = usual_};
        std::vector<Entry> own;
        for (const Entry& entry : entries_of(*table.value->as_table())) {
            if (entry.key == "run") at(entry, [&] { benchmark.command = command_of(*entry.value); });
            if (entry.key != "run") own.push_back(entry);
        }
        std::vector<Entry> inherited = shared_;
        std::erase_if(inherited, [&table](const Entry& entry) { return table.value->as_table()->contains(entry.key); });
        apply(inherited, benchmark.settings, {});
        apply(own, benchmark.settings, {"run"});
        if (benchmark.command.empty()) refuse(table, "the benchmark has no command; add run = \"COMMAND\"");
        return benchmark;
    }

    /// `known` are the other keys that the table may have.
    void apply(const std::vector<Entry>& entries, trial::Settings& settings, std::vector<std::string> known) const {
        const std::vector<Key> keys = keys_for_(settings);
        known.emplace_back("together");
        for (const Key& key : keys) known.push_back(key.name);
        size_t lengths = 0;
        for (const Entry& entry : entries) {
            const auto key =
                std::find_if(keys.begin(), keys.end(), [&](const Key& each) { return each.name == entry.key; });
            at(entry, [&] {
                if (entry.key == "together") {
                    settings.schedule.together = truth_of(*entry.value);
                } else if (key == keys.end()) {
                    fail("unknown key{}", advice_for(entry.key, known));
                } else if ((entry.key == "repeat" || entry.key == "max-time") && ++lengths > 1) {
                    fail("max-time takes the place of repeat; give one of them");
                } else if (!key->is_flag || truth_of(*entry.value)) {
                    key->apply(key->is_flag ? "" : word_for(*entry.value));
                }
            });
        }
    }

    static std::string advice_for(const std::string& wrong, const std::vector<std::string>& known) {
        if (wrong == "build") return "; it belongs at the top of the file, before any table";
        if (wrong == "run") return "; it belongs in a table such as [benchmarks.NAME]";
        const std::string nearest = suggest(wrong, known);
        return nearest.empty() ? "; the keys here are " + join(known, ", ") : nearest;
    }

    const std::string& path_;
    const trial::Settings& usual_;
    const KeysFor& keys_for_;
    std::vector<Entry> shared_;
};

}  // namespace

Config read_config(const std::string& path, const trial::Settings& usual, const KeysFor& keys_for) {
    std::string storage;
    toml::table top;
    try {
        const InputFile file(path);
        if (file.bytes().size() > largest_config) fail("it is larger than the limit of {} bytes", largest_config);
        top = toml::parse(decode_text(file.bytes(), storage));
    } catch (const toml::parse_error& error) {
        fail("{}:{}: {}", path, error.source().begin.line, error.description());
    } catch (const Error& error) {
        fail("cannot read {}: {}", path, error.what());
    }
    return ConfigReader(path, usual, keys_for).read(top);
}

void write_first_config(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!file && errno == EEXIST) fail("{} exists already, and is left as it is", path);
    if (!file) fail("cannot write {}: {}", path, describe_errno());
    write_all(file, first_config, path);
}

}  // namespace kprof::gate
