#pragma once

#include <memory>

#include "views/catalogue.hpp"

namespace kprof::views {

/// What -g puts under each of the first `shown` rows: the calls that lead to its self cost or, with --children, to its
/// total. Programs always get the tree of callers, and after it whatever else the options ask for.
std::vector<Children> paths_of_rows(const std::shared_ptr<const analysis::Table>& table, size_t shown,
                                    const Options& options);

std::vector<std::string> notes_on_paths(const Options& options);

}  // namespace kprof::views
