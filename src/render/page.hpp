#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash_map.hpp"
#include "profile/profile.hpp"
#include "render/json.hpp"

namespace kprof::render {

/// The files of page/ in one piece, with {{title}}, {{heading}} and {{data}} left open. The build defines it.
extern const std::string_view page_template;

/// `heading` is markup. page/stacks.js describes `data`.
std::string fill_page(std::string_view title, std::string_view heading, const Json& data);

/// A list of escaped sentences, or "" if there are none.
std::string markup_list(std::string_view css_class, const std::vector<std::string>& sentences);

/// What was profiled, as far as the profile tells.
std::string picture_title(const Profile& profile);

/// What decides a frame's colour: "user", "python", "kernel", "module" or "unknown".
std::string_view frame_kind(std::string_view image, Space space, bool is_python);

/// A page's stacks. They are made of functions, so those that differ only in their addresses are one.
class PageStacks {
public:
    /// Returns the function's number on the page.
    u32 add_function(const std::string& label, const std::string& full_name, const std::string& image, Space space,
                     bool is_python);

    /// Returns the number on the page of each sample's stack. `functions` has that of each FunctionId in them.
    std::vector<u32> add_stacks(const Profile& profile, std::span<const Sample* const> samples,
                                std::span<const u32> functions);

    [[nodiscard]] Json to_json() const;

private:
    u32 stack_of(u32 caller, u32 function);

    Json functions_ = Json::array();
    /// Stack 0 is the root.
    std::vector<u32> callers_{0};
    std::vector<u32> leaves_{0};
    WordMap<u32> known_;
};

}  // namespace kprof::render
