#pragma once

#include <functional>
#include <map>
#include <random>
#include <string>

#include "base/output_stream.hpp"
#include "profile/profile.hpp"

namespace kprof::test {

/// A folder that is removed with this object.
class Scratch {
public:
    Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();

    [[nodiscard]] const std::string& path() const { return path_; }
    void write(const std::string& relative, const std::string& content) const;

private:
    std::string path_;
};

/// The message of the Error that `action` throws, or "".
std::string error_of(const std::function<void()>& action);

/// A file under tests/.
std::string test_file(const std::string& relative);

/// From lines such as {"main;work", 30}: one sample each, whose count and weight are that number. "?" has no name.
Profile profile_of(const std::vector<std::pair<std::string, double>>& stacks);

/// Has some of everything that a trace can hold.
Profile random_profile(std::mt19937_64& random, size_t samples, bool with_calls = true);

/// All that a producer writes.
std::string written_by(const OutputStream::Producer& produce);

/// The samples spelled out without any ids, so that two profiles can be compared.
std::map<std::string, std::pair<double, double>> spell_out(const Profile& profile);

}  // namespace kprof::test
