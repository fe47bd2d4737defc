#pragma once

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "base/hash_map.hpp"
#include "runtimes/announcement.hpp"

namespace kprof::runtimes {

/// What generated code was called when it was sampled. It keeps only the code that is there now and the places that
/// samples have hit, so addresses can be reused without end. Samples must come in time order.
class CodeNames {
public:
    using Name = std::shared_ptr<const std::string>;

    /// An address, for a stretch of time in which it is taken to have held the same code.
    struct Site {
        u64 address = 0;
        /// Null if there is none, or no telling which.
        Name name;
        bool disputed = false;
        u64 first_time = 0;
        u64 last_time = 0;
        /// Later samples need another site.
        u64 until = never;
        /// It lies between two writings of a perf map, so the second may contradict it.
        bool awaits_confirmation = false;
        bool from_jitdump = false;
        /// When the address was first sampled.
        u64 birth = 0;
    };

    /// Runtimes buffer their jitdump, so a record may come long after its samples. Until then sites are kept short, for
    /// it to place most of them on one side of its time.
    void expect_times() { expects_times_ = true; }
    /// It takes effect when its time has come.
    void add(Announcement announcement);
    void advance_to(u64 time);

    /// The index of the site that a sample belongs to. Sites are numbered as they come.
    size_t visit(u64 address, u64 time, bool is_leaf = true);
    /// Names a site that has never had a name.
    void supply(size_t site, Name name);
    [[nodiscard]] const std::vector<Site>& sites() const { return sites_; }
    /// The sites whose names have changed since the last call.
    std::vector<size_t> take_changes() { return std::exchange(changes_, {}); }

    /// Their numbers start again.
    void forget_sites();

    /// When the code that is now at `address` was announced, if it was.
    [[nodiscard]] std::optional<u64> announced_at(u64 address) const;
    /// Its name, if it was there at `time` and announced no more than `leeway` later.
    [[nodiscard]] Name name_since(u64 address, u64 time, u64 leeway = 0) const;

private:
    struct Piece {
        u64 end = 0;
        Name name;
        u64 announced = 0;
        /// Before this, other code may have been here.
        u64 sure_from = 0;
        /// When the perf map was written afresh, unless it has repeated the piece.
        u64 expires = never;
        bool from_jitdump = false;
    };

    [[nodiscard]] const Piece* piece_at(u64 address) const;
    void split_at(u64 address);
    void apply(Announcement code);
    void start_afresh(const Announcement& news);
    void place(const Announcement& code, const Name& name);
    /// Tells whether later announcements may still concern the site.
    bool revise(Site& site, const Announcement& code, const Name& name);
    void rename(Site& site, Name name);

    std::multimap<u64, Announcement> pending_;
    std::map<u64, Piece> pieces_;
    std::vector<Site> sites_;
    WordMap<size_t> newest_site_;
    std::multimap<u64, size_t> watched_;
    std::vector<size_t> changes_;
    bool expects_times_ = false;
    /// Of the latest jitdump record.
    u64 known_until_ = 0;
};

}  // namespace kprof::runtimes
