#include "base/compression.hpp"
#include "base/file.hpp"
#include "formats/writers.hpp"
#include "fuzz/targets.hpp"
#include "support/catch.hpp"
#include "support/helpers.hpp"
#include "trace/writer.hpp"

namespace kprof::fuzz {

// A name that starts with "read-" or "refused-" says which it must be. A fuzzer's own finding may be either.
TEST_CASE("the kept inputs of each fuzz target are read or refused, and nothing worse") {
    for (const auto& target : targets()) {
        const std::string folder = test::test_file("fuzz/findings/" + target.first + "/");
        INFO(folder);
        REQUIRE(!list_folder(folder).empty());
        for (const std::string& name : list_folder(folder)) {
            INFO(name);
            const std::string error = test::error_of([&] { target.second(read_file(folder + name).value()); });
            CHECK(!name.starts_with(error.empty() ? "refused-" : "read-"));
        }
    }
}

TEST_CASE("kprof's own files, damaged at random, are read or refused by every parser") {
    std::mt19937_64 random(1);
    Profile profile = test::random_profile(random, 24);
    const analysis::FunctionNames names(profile);
    const analysis::Selection selection = analysis::select(names);
    Diagnostics warnings;
    const std::string pprof =
        test::written_by([&](OutputStream& out) { formats::write_pprof(out, selection, warnings); });
    const std::string folded =
        test::written_by([&](OutputStream& out) { formats::write_folded(out, selection, formats::Count::weight); });
    size_t refusals = 0;
    for (const std::string& file :
         {decompress(trace::serialize(profile).substr(trace::header_size)), decompress(pprof), folded}) {
        for (int turn = 0; turn < 100; ++turn) {
            std::string damaged = file;
            damaged[random() % damaged.size()] = static_cast<char>(random());
            for (const auto& target : targets())
                CHECK_NOTHROW(refusals += test::error_of([&] { target.second(damaged); }).empty() ? 0U : 1U);
        }
    }
    CHECK((refusals > 0 && refusals < 300 * targets().size()));
}

}  // namespace kprof::fuzz
