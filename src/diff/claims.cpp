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
            if (claims_[i].is_new) grant(i, likeliest_offer(claims_[i]));
        }
        for (const bool is_new : {false, true}) {
            for (size_t i = 0; i < claims_.size(); ++i) {
                if (claims_[i].is_new == is_new) grant(i, claims_[i].offers);
            }
        }
        return gifts_;
    }

private:
    Gifts likeliest_offer(const Claim& claim) {
        const auto misfit = [&](const auto& offer) {
            return std::abs(std::min(offer.second, left_[offer.first]) - claim.growth);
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
            const auto earlier = gifts_[claim].find(donor);
            const double open = std::min(amount - (earlier == gifts_[claim].end() ? 0 : earlier->second), left_[donor]);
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
