#pragma once

#include "analysis/query.hpp"
#include "cli/verb.hpp"
#include "formats/load.hpp"
#include "symbolize/sources.hpp"

/// The options that mean the same in every verb that reads. Each function adds a group.
namespace kprof::cli {

void add_selection_options(Verb& verb, analysis::Query& query);
void add_name_options(Verb& verb, analysis::CodeDetail& detail);
void add_guest_options(Verb& verb, std::vector<symbolize::GuestFile>& files);
void add_file_options(Verb& verb, formats::LoadOptions& options);

/// These two add to the group that is open.
void add_stack_options(Verb& verb, analysis::Query& query);
void add_source_map_option(Verb& verb, symbolize::Sources::Map& map);

/// The options of naming and of finding files, as they would be typed.
std::vector<std::string> spell_reading(const analysis::CodeDetail& detail, const formats::LoadOptions& options);

}  // namespace kprof::cli
