#include "profile/account.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace kprof {

Account& Account::operator+=(const Account& other) {
    accounted += other.accounted;
    sampled += other.sampled;
    // The errors of different runs are independent.
    noise = static_cast<u64>(std::min(std::hypot(noise, other.noise), 0x1p63));
    for (size_t gap = 0; gap < gaps.size(); ++gap) gaps.at(gap) += other.gaps.at(gap);
    parties.insert(parties.end(), other.parties.begin(), other.parties.end());
    return *this;
}

std::string Account::names(Gap gap) const {
    constexpr size_t most = 4;
    std::vector<std::string> distinct;
    for (const Party& party : parties) {
        if (party.gap != gap || std::count(distinct.begin(), distinct.end(), party.name) != 0) continue;
        if (distinct.size() == most) return join(distinct, ", ") + " and others";
        distinct.push_back(party.name);
    }
    return join(distinct, ", ");
}

std::string Account::describe(Gap gap) const {
    const std::string whose = names(gap);
    return std::string(text_of(gap).phrase) + (whose.empty() ? "" : " (" + whose + ")");
}

std::vector<Gap> Account::largest_first() const {
    std::vector<Gap> order;
    for (size_t number = 0; number < gaps.size(); ++number) {
        const auto gap = static_cast<Gap>(number);
        if ((*this)[gap] != 0 || !names(gap).empty()) order.push_back(gap);
    }
    std::stable_sort(order.begin(), order.end(), [this](Gap a, Gap b) { return (*this)[a] > (*this)[b]; });
    return order;
}

}  // namespace kprof
