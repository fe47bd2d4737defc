#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.hpp"

namespace kprof::render {

/// The files of page/ in one piece, with {{title}}, {{heading}} and {{sections}} left open. The build defines it.
extern const std::string_view page_template;

/// A profile or a comparison, of which a page shows one at a time.
struct PageSection {
    /// These two are markup. The second is for where scripts don't run.
    std::string heading;
    std::string still;
    /// A packed PageArchive.
    std::string data;

    /// The page's address chooses it by `name`, which only a page's sole section may lack.
    [[nodiscard]] std::string markup(std::string_view name = "") const;
};

/// All but the title is markup.
std::string fill_page(std::string_view title, std::string_view heading, std::string_view sections);

/// A list of escaped sentences, or "" if there are none.
std::string markup_list(std::string_view css_class, const std::vector<std::string>& sentences);

/// What was profiled, as far as the profile tells.
std::string picture_title(const Profile& profile);
/// What the stacks of an interrupt, a guest or an idle CPU are drawn on, since the task's frames didn't call them.
std::string context_label(Context context);
/// Printable.
std::string program_of(const Thread& thread);

/// What decides a frame's colour: "user", "python", "kernel", "module" or "unknown".
std::string_view frame_kind(std::string_view image, Space space, bool is_python);

}  // namespace kprof::render
