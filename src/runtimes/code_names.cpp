#include "runtimes/code_names.hpp"

#include <algorithm>
#include <bit>

#include "base/clock.hpp"

namespace kprof::runtimes {
namespace {

/// Slices grow with the site's age, so their number grows only with its logarithm. A caller's slice copies every stack
/// beneath it, and so is longer.
bool is_in_same_slice(const CodeNames::Site& site, u64 time, bool is_leaf) {
    const u64 age = site.first_time - site.birth;
    const u64 length =
        std::bit_floor(is_leaf ? std::max(age / 64, 10 * millisecond) : std::max(age / 4, 100 * millisecond));
    return time / length == site.first_time / length;
}

}  // namespace

void CodeNames::add(Announcement announcement) {
    if (announcement.is_timed()) known_until_ = std::max(known_until_, announcement.by);
    constexpr u64 largest = u64{1} << 32;
    const bool has_extent = announcement.start + announcement.size > announcement.start && announcement.size <= largest;
    if (announcement.starts_afresh || (has_extent && (!announcement.name.empty() || announcement.moved_from)))
        pending_.emplace_hint(pending_.end(), announcement.after, std::move(announcement));
}

void CodeNames::advance_to(u64 time) {
    while (!pending_.empty() && pending_.begin()->first <= time)
        apply(std::move(pending_.extract(pending_.begin()).mapped()));
}

const CodeNames::Piece* CodeNames::piece_at(u64 address) const {
    const auto after = pieces_.upper_bound(address);
    return after != pieces_.begin() && address < std::prev(after)->second.end ? &std::prev(after)->second : nullptr;
}

std::optional<u64> CodeNames::announced_at(u64 address) const {
    const Piece* piece = piece_at(address);
    return piece != nullptr ? std::optional(piece->announced) : std::nullopt;
}

CodeNames::Name CodeNames::name_since(u64 address, u64 time, u64 leeway) const {
    const Piece* piece = piece_at(address);
    if (piece == nullptr || piece->sure_from > time || time >= piece->expires) return nullptr;

    return piece->announced <= time + leeway ? piece->name : nullptr;
}

size_t CodeNames::visit(u64 address, u64 time, bool is_leaf) {
    advance_to(time);
    const auto [newest, is_new] = newest_site_.try_emplace(address, sites_.size());
    if (!is_new && time < sites_[newest->second].until &&
        (!expects_times_ || time <= known_until_ || is_in_same_slice(sites_[newest->second], time, is_leaf))) {
        sites_[newest->second].last_time = time;
        return newest->second;
    }
    Site site{.address = address,
              .first_time = time,
              .last_time = time,
              .birth = is_new ? time : std::min(time, sites_[newest->second].birth)};
    if (const Piece* piece = piece_at(address); piece != nullptr && time < piece->expires) {
        site.disputed = time < piece->sure_from;
        site.name = site.disputed ? nullptr : piece->name;
        site.until = site.disputed ? piece->sure_from : piece->expires;
        site.awaits_confirmation = piece->expires != never;
        site.from_jitdump = piece->from_jitdump;
    }
    watched_.emplace(address, sites_.size());
    sites_.push_back(std::move(site));
    return newest.value() = sites_.size() - 1;
}

void CodeNames::forget_sites() {
    sites_ = {};
    newest_site_ = {};
    watched_.clear();
    changes_.clear();
}

void CodeNames::supply(size_t site, Name name) {
    if (name && !sites_[site].name && !sites_[site].disputed) rename(sites_[site], std::move(name));
}

void CodeNames::rename(Site& site, Name name) {
    site.disputed = !name;
    site.name = std::move(name);
    changes_.push_back(static_cast<size_t>(&site - sites_.data()));
}

void CodeNames::start_afresh(const Announcement& news) {
    std::erase_if(pieces_, [](const auto& entry) { return entry.second.expires != never; });
    for (auto& [start, piece] : pieces_) piece.expires = piece.from_jitdump ? never : news.by;
    std::erase_if(watched_, [&](const auto& entry) {
        Site& site = sites_[entry.second];
        if (site.from_jitdump) return false;
        // What was sampled before the old map was written is none of the new one's business.
        site.awaits_confirmation = site.last_time >= news.after;
        site.until = std::min(site.until, site.awaits_confirmation ? news.by : 0);
        return !site.awaits_confirmation;
    });
}

void CodeNames::split_at(u64 address) {
    auto entry = pieces_.lower_bound(address);
    if (entry == pieces_.begin() || (--entry)->second.end <= address) return;
    pieces_.emplace(address, entry->second);
    entry->second.end = address;
}

void CodeNames::place(const Announcement& code, const Name& name) {
    const u64 end = code.start + code.size;
    split_at(code.start);
    split_at(end);
    // The stretch that other code had, and may still have had until the announcement.
    u64 contested_start = end;
    u64 contested_end = end;
    // Where there are no times at all, a name counts from the start.
    u64 announced = code.by == never ? 0 : code.by;
    for (auto old = pieces_.lower_bound(code.start); old != pieces_.end() && old->first < end;
         old = pieces_.erase(old)) {
        const Piece& piece = old->second;
        if (*piece.name == *name && piece.sure_from <= code.after) {
            announced = std::min(announced, piece.announced);
        } else if (piece.expires > code.after) {
            contested_start = std::min(contested_start, old->first);
            contested_end = piece.end;
        }
    }
    const auto put = [&](u64 from, u64 to, u64 sure_from) {
        if (from < to) pieces_[from] = {to, name, announced, sure_from, never, code.is_timed()};
    };
    put(code.start, contested_start, 0);
    put(contested_start, contested_end, code.by);
    put(contested_end, end, 0);
}

bool CodeNames::revise(Site& site, const Announcement& code, const Name& name) {
    const bool sampled_since = site.last_time >= code.after || site.awaits_confirmation;
    site.awaits_confirmation = false;
    if (site.name && *site.name == *name) return true;
    const bool is_first = !site.name && !site.disputed;
    if (code.is_timed() && sampled_since && (site.first_time >= code.by || !site.from_jitdump)) {
        rename(site, name);
        site.from_jitdump = true;
        return true;
    }
    if (is_first && !code.is_timed()) {
        // A perf map may be written long after the code ran. Later samples get a site that a dispute can take alone.
        rename(site, name);
        site.until = std::min(site.until, code.by);
        return true;
    }
    if (sampled_since) rename(site, nullptr);
    site.until = 0;
    return false;
}

void CodeNames::apply(Announcement code) {
    if (code.starts_afresh) return start_afresh(code);
    const Piece* known = piece_at(code.moved_from.value_or(code.start));
    if (code.moved_from && known == nullptr) return;
    // A runtime that writes both files says the same in each, and the jitdump says when.
    if (known != nullptr && known->from_jitdump && !code.is_timed()) return;
    const Name name = code.moved_from ? known->name : std::make_shared<const std::string>(std::move(code.name));
    const bool repeats = known != nullptr && !code.moved_from && known->end == code.start + code.size &&
                         pieces_.contains(code.start) && known->expires == never &&
                         known->from_jitdump == code.is_timed() && *known->name == *name;
    if (repeats) return;
    place(code, name);
    for (auto entry = watched_.lower_bound(code.start);
         entry != watched_.end() && entry->first - code.start < code.size;)
        entry = revise(sites_[entry->second], code, name) ? std::next(entry) : watched_.erase(entry);
}

}  // namespace kprof::runtimes
