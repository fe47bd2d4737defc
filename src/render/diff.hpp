#pragma once

#include <string>
#include <vector>

#include "diff/suite.hpp"
#include "render/page.hpp"
#include "render/style.hpp"

namespace kprof::render {

using Selections = diff::Sides<const analysis::Selection*>;

Ink ink_for(diff::Verdict verdict);

std::string diff_text(const diff::Comparison& comparison, const Style& style);
std::string diff_json(const diff::Comparison& comparison, const Diagnostics& warnings);
std::string diff_markdown(const diff::Comparison& comparison, const std::vector<std::string>& warnings);
/// `strict` makes an inconclusive result a failure.
std::string diff_junit(const diff::Comparison& comparison, const std::vector<std::string>& warnings, bool strict);
/// The verdict, and a flame graph of the mean cost of a run, coloured by how it changed.
PageSection comparison_section(const diff::Comparison& comparison, const Selections& wholes,
                               const std::vector<std::string>& warnings);
std::string diff_html(const diff::Comparison& comparison, const PageSection& section);

std::string suite_text(const diff::Suite& suite, const Style& style);
std::string suite_json(const diff::Suite& suite);
std::string suite_markdown(const diff::Suite& suite);
std::string suite_junit(const diff::Suite& suite);
/// There is a section for each benchmark, in their order.
std::string suite_html(const diff::Suite& suite, const std::vector<PageSection>& sections);

}  // namespace kprof::render
