#include "base/file.hpp"
#include "base/text.hpp"
#include "profile/merge.hpp"
#include "support/catch.hpp"
#include "support/helpers.hpp"
#include "trace/reader.hpp"
#include "trace/writer.hpp"

namespace kprof::trace {
namespace {

Profile read_in_full(Bytes bytes) {
    return read(bytes, "trace", {.detail = {.runs = true, .cpus = true, .times = true}});
}

/// Nothing if the trace is refused outright.
std::optional<Profile> try_to_read(Bytes bytes) {
    std::optional<Profile> profile;
    test::error_of([&] { profile = read_in_full(bytes); });
    return profile;
}

/// A trace written as a recorder writes it: its tables grow from chunk to chunk, each with 40 samples.
struct Chunks {
    Profile profile;
    std::vector<std::string> pieces;

    explicit Chunks(size_t count) {
        std::mt19937_64 random(7);
        Writer writer(profile, [this](Bytes piece) { pieces.emplace_back(piece); });
        for (size_t i = 0; i < count; ++i) {
            const size_t known = profile.samples.size();
            absorb(profile, test::random_profile(random, 40, false));
            for (size_t sample = known; sample < profile.samples.size(); ++sample) writer.add(profile.samples[sample]);
            writer.flush();
        }
        writer.close();
    }
    [[nodiscard]] std::string whole() const { return join(pieces, ""); }
};

}  // namespace

TEST_CASE("writing and then reading is the identity") {
    std::mt19937_64 random(1);
    for (const size_t samples : {0U, 1U, 10U, 300U, 5000U}) {
        const Profile written = test::random_profile(random, samples);
        const Profile back = read_in_full(serialize(written));
        CHECK(test::spell_out(back) == test::spell_out(written));
        CHECK((back.images == written.images && back.events == written.events && back.runs == written.runs &&
               back.threads == written.threads));
        CHECK((back.losses == written.losses && back.warnings == written.warnings && back.complete &&
               back.counts_calls()));
        CHECK(back.origins.front().facts == written.origins.front().facts);
    }
}

TEST_CASE("a trace cut at any length gives its whole chunks, and is never called complete") {
    const Chunks chunks(4);
    const std::string whole = chunks.whole();
    size_t intact = 0;
    size_t boundary = chunks.pieces.front().size();
    for (size_t size = 1; size < whole.size(); ++size) {
        if (size == boundary) boundary += chunks.pieces[++intact].size();
        const auto profile = try_to_read(whole.substr(0, size));
        REQUIRE(profile.has_value() == (intact > 0));
        if (profile) REQUIRE((!profile->complete && profile->samples.size() == 40 * intact));
    }
}

TEST_CASE("a flipped bit never gives a different result that is called complete") {
    const Chunks chunks(3);
    const auto expected = test::spell_out(chunks.profile);
    std::string bytes = chunks.whole();
    size_t noticed = 0;
    for (size_t position = 0; position < bytes.size(); ++position) {
        const auto flip = [&] { bytes[position] = static_cast<char>(bytes[position] ^ (1 << position % 8)); };
        flip();
        const auto profile = try_to_read(bytes);
        flip();
        if (profile && profile->complete) REQUIRE(test::spell_out(*profile) == expected);
        noticed += profile && profile->complete ? 0U : 1U;
    }
    CHECK(noticed > bytes.size() * 9 / 10);
}

TEST_CASE("the chunks after a missing one still count, and get no wrong name") {
    Chunks chunks(4);
    chunks.pieces.erase(chunks.pieces.begin() + 1);
    const Profile profile = read_in_full(chunks.whole());
    CHECK(!profile.complete);
    REQUIRE(profile.samples.size() == 120);
    for (const Sample& sample : profile.samples) {
        const auto original =
            std::find_if(chunks.profile.samples.begin(), chunks.profile.samples.end(),
                         [&](const Sample& other) { return other.run == sample.run && other.time == sample.time; });
        const std::string& name = profile.function_of(profile.leaf(sample.stack)).name;
        REQUIRE((name.empty() || name == "[cut]" ||
                 name == chunks.profile.function_of(chunks.profile.leaf(original->stack)).name));
    }
}

TEST_CASE("a newer major version is named, and sections of a newer minor one are skipped") {
    CHECK(contains(test::error_of([] { read(make_header(3, 0), "trace"); }), "format version 3"));
    ChunkBuilder chunk;
    chunk.add(static_cast<Section>(99), "from the future");
    chunk.add(Section::end, "\x01");
    CHECK(read(make_header(1, 7) + chunk.finish(), "trace").complete);
}

TEST_CASE("kinds from a newer minor version cost no sample, and are said") {
    Profile profile = test::profile_of({{"main;work", 3}});
    profile.events.front().kind = static_cast<EventKind>(40);
    Image& image = profile.images.back();
    image.kind = static_cast<ImageKind>(41);
    image.space = static_cast<Space>(42);
    image.addressing = static_cast<Addressing>(43);
    image.naming = static_cast<Naming>(44);
    const Profile back = read_in_full(make_header(major_version, 9) + serialize(profile).substr(header_size));
    CHECK((back.complete && test::spell_out(back) == test::spell_out(profile)));
    CHECK((back.events.front().kind == EventKind::unknown && back.images.back().kind == ImageKind::other));
    CHECK(back.warnings.all().at(0).remedy == "use a newer kprof");
}

TEST_CASE("format 1.0 gets the kinds that it implied") {
    const auto kinds_in = [](const std::string& name) {
        std::vector<std::string> kinds;
        for (const Event& event : read_in_full(read_file(test::test_file("trace/fixtures/" + name)).value()).events)
            kinds.push_back(fmt::format("{} {}", event.name, name_of(event.kind)));
        return kinds;
    };
    CHECK(kinds_in("1.0-generated.kprof") ==
          std::vector<std::string>{"cpu-clock sampled", "faults sampled", "calls counted"});
    CHECK(kinds_in("1.0-guest.kprof").at(1) == "off-cpu waiting");
}

TEST_CASE("reading takes memory for the distinct stacks, not the samples") {
    Profile profile = test::profile_of({{"main;a", 1}, {"main;b", 1}});
    for (size_t i = 0; i < 300'000; ++i) profile.samples.push_back(profile.samples[i % 2]);
    const Profile back = read(serialize(profile), "trace");
    CHECK(back.samples.capacity() < 10);
    CHECK(back.events.front().samples == 300'002);
}

TEST_CASE("merging doesn't depend on order") {
    std::mt19937_64 random(2);
    for (int round = 0; round < 20; ++round) {
        const std::array parts{test::random_profile(random, 50), test::random_profile(random, 80),
                               test::profile_of({{"f1;x", 3}})};
        Profile forwards;
        Profile backwards;
        for (size_t i = 0; i < parts.size(); ++i) {
            merge(forwards, parts[i]);
            merge(backwards, parts[parts.size() - 1 - i]);
        }
        REQUIRE(test::spell_out(forwards) == test::spell_out(backwards));
    }
}

}  // namespace kprof::trace
