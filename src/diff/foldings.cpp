#include "diff/foldings.hpp"

#include "binary/demangle.hpp"

namespace kprof::diff {

void Foldings::add(const std::string& image, const std::string& name) {
    std::shared_ptr<Group> whole;
    for (const std::string_view part : binary::alternatives(name)) {
        if (part.ends_with(" more")) continue;
        std::shared_ptr<Group>& known = groups_[{image, std::string(part)}];
        if (!known) known = std::make_shared<Group>(Group{std::string(part)});
        std::shared_ptr<Group> smaller = known;
        if (!whole) whole = known;
        if (smaller == whole) continue;
        if (smaller->size() > whole->size()) std::swap(smaller, whole);
        for (const std::string& member : *smaller) groups_[{image, member}] = whole;
        whole->merge(*smaller);
    }
}

std::string Foldings::group_of(const std::string& image, const std::string& name) const {
    const auto group = groups_.empty() || name.empty()
                           ? groups_.end()
                           : groups_.find({image, std::string(binary::alternatives(name).front())});
    if (group == groups_.end()) return name;
    return binary::join_alternatives({group->second->begin(), group->second->end()});
}

}  // namespace kprof::diff
