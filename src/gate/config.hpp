#pragma once

#include <functional>
#include <string>
#include <vector>

#include "trial/settings.hpp"

namespace kprof::gate {

struct Benchmark {
    std::string name;
    std::string command;
    trial::Settings settings;
};

/// What a kprof.toml says.
struct Config {
    /// Empty if there is nothing to build.
    std::string build;
    /// In the order of the file.
    std::vector<Benchmark> benchmarks;
};

/// An option of `diff` that the file may set.
struct Key {
    std::string name;
    bool is_flag = false;
    std::function<void(const std::string&)> apply;
};
using KeysFor = std::function<std::vector<Key>(trial::Settings&)>;

/// Each benchmark starts from `usual`. An error gives the file and the line.
Config read_config(const std::string& path, const trial::Settings& usual, const KeysFor& keys_for);

/// Writes a file to start from. Throws if there is one.
void write_first_config(const std::string& path);

}  // namespace kprof::gate
