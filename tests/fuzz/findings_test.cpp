#include "base/file.hpp"
#include "fuzz/targets.hpp"
#include "support/catch.hpp"
#include "support/helpers.hpp"

namespace kprof::fuzz {

TEST_CASE("what the fuzzers have found is read or refused, and nothing worse") {
    size_t replayed = 0;
    for (const auto& target : targets()) {
        const std::string folder = test::test_file("fuzz/findings/" + target.first + "/");
        for (const std::string& name : list_folder(folder)) {
            INFO(folder + name);
            CHECK_NOTHROW(test::error_of([&] { target.second(read_file(folder + name).value()); }));
            ++replayed;
        }
    }
    CHECK(replayed > 0);
}

}  // namespace kprof::fuzz
