#pragma once

#include "tui/pane.hpp"
#include "tui/source.hpp"

/// The scene and the place must outlive each of these.
namespace kprof::tui {

/// Functions, threads, images or the tree. After new samples the cursor waits for a row that has gone, where after a
/// step it takes the next.
std::unique_ptr<Pane> make_table_pane(Scene& scene, Place& place, bool is_after_step);
std::unique_ptr<Pane> make_flame_pane(Scene& scene, Place& place);
/// Throws if the place's function can't be shown. What its listing lacks is added to `warnings`.
std::unique_ptr<Pane> make_code_pane(Scene& scene, Place& place, Source& source, Diagnostics& warnings);
/// Paragraphs to read.
std::unique_ptr<Pane> make_text_pane(std::vector<Phrase> paragraphs);

}  // namespace kprof::tui
