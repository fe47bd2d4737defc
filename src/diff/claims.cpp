#include "diff/claims.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace kprof::diff {
namespace {

class Settlement {
public:
    Settlement(const std::vector<Claim>& claims, Gifts losses)
        : claims_(claims), gifts_(claims.size()), left_(std::move(losses)) {}

    /// A new name is mostly that of one old function. Were it to take from all, growth under it would be blamed on
    /// whichever function took in another by inlining.
    std::vector<Gifts> run() {
        for (size_t i = 0; i < claims_.size(); ++i) {
            if (claims_[i].is_new) grant(i, likeliest_offer(i));
        }
        for (const bool is_new : {false, true}) {
            for (size_t i = 0; i < claims_.size(); ++i) {
                if (claims_[i].is_new == is_new) grant(i, claims_[i].offers);
            }
        }
        return gifts_;
    }

private:
    double still_open(size_t claim, u32 donor, double offered) {
        const auto given_to = [&](size_t taker) { return gifts_[taker].contains(donor) ? gifts_[taker][donor] : 0; };
        offered -= given_to(claim);
        for (const size_t other : claims_[claim].nested) offered -= given_to(other);
        return std::min(offered, left_[donor]);
    }

    Gifts likeliest_offer(size_t index) {
        const Claim& claim = claims_[index];
        const auto misfit = [&](const auto& offer) {
            return std::abs(still_open(index, offer.first, offer.second) - claim.growth);
        };
        const auto best = std::min_element(claim.offers.begin(), claim.offers.end(),
                                           [&](const auto& a, const auto& b) { return misfit(a) < misfit(b); });
        return best == claim.offers.end() ? Gifts() : Gifts{*best};
    }

    void grant(size_t claim, const Gifts& offers) {
        const double growth = claims_[claim].growth;
        double explained = 0;
        for (const auto& [donor, amount] : gifts_[claim]) explained += amount;
        Gifts taken;
        for (const auto& [donor, amount] : offers) {
            const double open = still_open(claim, donor, amount);
            explained += taken[donor] = std::clamp(open, 0.0, std::max(growth - explained, 0.0));
        }
        // A sliver from elsewhere mustn't excuse growth that only just passed the test.
        if (explained < growth / 3) return;
        for (const auto& [donor, amount] : taken) {
            left_[donor] -= amount;
            gifts_[claim][donor] += amount;
        }
    }

    const std::vector<Claim>& claims_;
    std::vector<Gifts> gifts_;
    Gifts left_;
};

}  // namespace

std::vector<Gifts> settle_claims(const std::vector<Claim>& claims, const Gifts& losses) {
    return Settlement(claims, losses).run();
}

}  // namespace kprof::diff
