#include "collect/field_reader.hpp"

#include "base/limits.hpp"
#include "events/tracepoint_fields.hpp"
#include "profile/fields.hpp"

namespace kprof::collect {

FieldsId FieldReader::read(std::span<const events::TracepointField> fields, Bytes raw, u64 time) {
    // Half, so that such a trace can still be merged with another.
    constexpr u64 most_sets = limits::field_sets / 2;
    if (profile_.field_sets.size() >= most_sets) {
        profile_.warnings.add(
            fmt::format(
                "after {} combinations of fields, the later samples have none, and weigh nothing under --weight",
                most_sets),
            "narrow the tracepoint with --filter");
        return 0;
    }
    const auto name_of = [&](RuntimeAddress address) {
        const std::string name(kernel_.symbol_for(address, time).name);
        return !name.empty()
                   ? name
                   : fmt::format("#{}", numbers_.try_emplace(address.value, numbers_.size() + 1).first->second);
    };
    std::string set;
    for (const events::TracepointField& field : fields)
        append_field(set, field.name, events::field_as_text(field, raw, name_of));
    return interner_.field_set(set);
}

}  // namespace kprof::collect
