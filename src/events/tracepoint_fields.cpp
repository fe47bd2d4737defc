#include "events/tracepoint_fields.hpp"

#include <traceevent/event-parse.h>

#include <memory>
#include <optional>

namespace kprof::events {
namespace {

using FieldType = TracepointField::Type;

std::optional<FieldType> type_of(const tep_format_field& field) {
    const auto is = [&field](unsigned long flag) { return (field.flags & flag) != 0; };
    if (is(TEP_FIELD_IS_ARRAY)) {
        // The library takes an array of bytes for a text too.
        if (!is(TEP_FIELD_IS_STRING) || std::string_view(field.type).find("char") == std::string_view::npos ||
            std::string_view(field.type).starts_with("unsigned"))
            return std::nullopt;
        return is(TEP_FIELD_IS_RELATIVE)  ? FieldType::relative_text
               : is(TEP_FIELD_IS_DYNAMIC) ? FieldType::distant_text
                                          : FieldType::text;
    }
    if (field.size > 8 || !std::has_single_bit(static_cast<unsigned>(field.size))) return std::nullopt;
    return is(TEP_FIELD_IS_POINTER)  ? FieldType::pointer
           : is(TEP_FIELD_IS_SIGNED) ? FieldType::signed_number
                                     : FieldType::number;
}

u64 read_number(Bytes bytes) {
    ByteReader in(bytes, std::endian::native);
    return bytes.size() == 1 ? in.read<u8>() : bytes.size() == 2 ? in.read<u16>() : in.word(bytes.size());
}

}  // namespace

std::vector<TracepointField> parse_tracepoint_format(const std::string& format) {
    // It complains of the macros in a format's way to print, which isn't used.
    tep_set_loglevel(TEP_LOG_NONE);
    const std::unique_ptr<tep_handle, void (*)(tep_handle*)> parser(tep_alloc(), tep_free);
    const std::string layout = format.substr(0, format.find("print fmt:")) + "print fmt: \"\"\n";
    tep_event* event = nullptr;
    tep_parse_format(parser.get(), &event, layout.data(), layout.size(), "");
    std::vector<TracepointField> fields;
    for (const auto* field = event != nullptr ? event->format.fields : nullptr; field != nullptr; field = field->next) {
        if (const auto type = type_of(*field))
            fields.push_back({field->name, static_cast<u32>(field->offset), static_cast<u32>(field->size), *type});
    }
    return fields;
}

std::string field_as_text(const TracepointField& field, Bytes raw,
                          const std::function<std::string(RuntimeAddress)>& name_of) {
    const auto part = [raw](size_t offset, size_t size) { return raw.substr(std::min(offset, raw.size()), size); };
    const auto text = [](Bytes bytes) { return std::string(bytes.substr(0, bytes.find('\0'))); };
    if (field.type == FieldType::text) return text(part(field.offset, field.size != 0 ? field.size : raw.size()));
    const u64 value = read_number(part(field.offset, field.size));
    if (field.type == FieldType::distant_text) return text(part(value & 0xffff, value >> 16));
    if (field.type == FieldType::relative_text)
        return text(part(field.offset + field.size + (value & 0xffff), value >> 16));
    // An address often has the type of a number. A signed one is taken for one only beyond any likely size or time.
    constexpr u64 least_likely = -(u64{1} << 40);
    if (is_kernel_address(value) && (field.type != FieldType::signed_number || value < least_likely))
        return name_of({value});
    if (field.type == FieldType::pointer) return fmt::format("{:#x}", value);
    const u32 unused = 64 - 8 * field.size;
    return field.type == FieldType::number ? std::to_string(value)
                                           : std::to_string(static_cast<i64>(value << unused) >> unused);
}

}  // namespace kprof::events
