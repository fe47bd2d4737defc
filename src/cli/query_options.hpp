#pragma once

#include "analysis/query.hpp"
#include "cli/verb.hpp"
#include "formats/load.hpp"

/// The options that mean the same in every verb that reads. Each function adds a group.
namespace kprof::cli {

void add_selection_options(Verb& verb, analysis::Query& query);
void add_name_options(Verb& verb, analysis::CodeDetail& detail);
void add_file_options(Verb& verb, formats::LoadOptions& options);

}  // namespace kprof::cli
