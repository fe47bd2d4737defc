#pragma once

#include "base/output_stream.hpp"
#include "render/style.hpp"
#include "views/view.hpp"

/// Each of these draws any view, and holds no more than one of its rows at a time.
namespace kprof::render {

/// Under the selection's heading.
void view_text(OutputStream& out, const analysis::Selection& selection, const views::View& view, const Style& style);

/// The selection's facts, and each table as a list under its key.
void view_json(OutputStream& out, const analysis::Selection& selection, const views::View& view,
               const Diagnostics& warnings, const std::map<std::string, double>& more_facts = {});

/// A row's children follow it. They repeat its names, and have their figures in columns of their own, so that no
/// column counts anything twice.
void table_csv(OutputStream& out, const views::Table& table);

}  // namespace kprof::render
