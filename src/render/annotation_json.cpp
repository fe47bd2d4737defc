#include "binary/demangle.hpp"
#include "render/annotation.hpp"
#include "render/json.hpp"

namespace kprof::render {
namespace {

void add_line(Json& object, const std::string& file, u32 line) {
    object["file"] = file.empty() ? "??" : file;
    object["line"] = line;
}

Json with_amount(Json object, const analysis::Amount& amount, const std::string& prefix = "") {
    object[prefix + "samples"] = json_number(amount.samples);
    object[prefix + "weight"] = json_number(amount.weight);
    return object;
}

Json instruction_json(const analysis::AnnotatedInstruction& instruction) {
    Json object = with_amount({{"address", fmt::format("{:#x}", instruction.address)}, {"text", instruction.text}},
                              instruction.amount);
    add_line(object, instruction.line().first, instruction.line().second);
    if (!instruction.patch.empty()) object["patch"] = instruction.patch;
    for (size_t i = 1; i < instruction.places.size(); ++i) {
        Json call{{"symbol", binary::demangle(instruction.places[i - 1].function)}};
        add_line(call, instruction.places[i].file, instruction.places[i].line);
        object["inlined_at"].push_back(std::move(call));
    }
    return object;
}

}  // namespace

std::string annotation_json(const Annotated& annotated, const Diagnostics& warnings) {
    const analysis::Selection& selection = annotated.selection;
    Json result = with_amount(
        {{"schema", schema_version}, {"event", selection.event().name}, {"complete", selection.profile().complete}},
        selection.total);
    add_warnings(result, warnings);
    if (!selection.stack_options.empty()) result["stack_filters"] = selection.stack_options;
    result["functions"] = Json::array();
    for (const analysis::Annotation& function : annotated.functions) {
        Json object = with_amount(
            {{"symbol", function.symbol}, {"image", selection.profile().images[function.image].name}}, function.total);
        for (const FunctionId host : function.hosts) object["inlined_into"].push_back(selection.names.full(host));
        if (function.is_from_memory) object["from_memory"] = true;
        object["lines"] = Json::array();
        object["instructions"] = Json::array();
        for (const auto& [line, cost] : function.lines) {
            Json place;
            add_line(place, line.first, line.second);
            object["lines"].push_back(with_amount(with_amount(std::move(place), cost.self), cost.total, "total_"));
        }
        for (const analysis::AnnotatedInstruction& instruction : function.instructions)
            object["instructions"].push_back(instruction_json(instruction));
        result["functions"].push_back(std::move(object));
    }
    return dump(result);
}

}  // namespace kprof::render
