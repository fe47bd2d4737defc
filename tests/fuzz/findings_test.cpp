#include "base/compression.hpp"
#include "base/file.hpp"
#include "formats/writers.hpp"
#include "fuzz/targets.hpp"
#include "render/folded.hpp"
#include "support/catch.hpp"
#include "support/helpers.hpp"
#include "trace/writer.hpp"

namespace kprof::fuzz {

TEST_CASE("what the fuzzers have found is read or refused, and nothing worse") {
    for (const auto& target : targets()) {
        const std::string folder = test::test_file("fuzz/findings/" + target.first + "/");
        for (const std::string& name : list_folder(folder)) {
            INFO(folder + name);
            CHECK_NOTHROW(test::error_of([&] { target.second(read_file(folder + name).value()); }));
        }
    }
}

TEST_CASE("kprof's own files, damaged at random, are read or refused by every parser") {
    std::mt19937_64 random(1);
    Profile profile = test::random_profile(random, 24);
    const analysis::FunctionNames names(profile);
    const analysis::Selection selection = analysis::select(names, 0);
    size_t refusals = 0;
    for (const std::string& file : {decompress(trace::serialize(profile).substr(trace::header_size), Compression::zstd),
                                    decompress(formats::write_pprof(profile, 0, selection.samples), Compression::gzip),
                                    render::folded(selection, render::Count::weight)}) {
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
