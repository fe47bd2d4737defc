#include "python/interpreter.hpp"

#include <elf.h>

#include "base/text.hpp"
#include "binary/disassembler.hpp"

namespace kprof::python {
namespace {

using Symbols = std::map<std::string_view, binary::Symbol>;

bool may_be_interpreter(const binary::ElfFile& file) {
    const std::string_view name = base_name(file.path());
    if (file.section(".PyRuntime") != nullptr || name.starts_with("python") || name.starts_with("libpython"))
        return true;
    const binary::Section* names = contains(name, ".so") ? nullptr : file.section(".dynstr");
    return names != nullptr && contains(file.content(*names), "PyEval_EvalFrame");
}

Symbols symbols_of_python(const binary::ElfFile& file) {
    Symbols found;
    for (const binary::Section* table : {file.section_of_type(SHT_DYNSYM), file.symbol_table()}) {
        if (table == nullptr || found.contains("PyEval_EvalFrameEx")) continue;
        for (const binary::Symbol& symbol : file.symbols(*table)) {
            if (symbol.section != nullptr && (symbol.name.starts_with("Py") || symbol.name.starts_with("_Py")))
                found.emplace(symbol.name, symbol);
        }
    }
    return found;
}

u8 minor_version(const binary::ElfFile& file, const Symbols& symbols) {
    if (const auto version = symbols.find("Py_Version"); version != symbols.end()) {
        const std::string bytes = file.read(version->second.address, file.word_size());
        const u64 word = bytes.size() == file.word_size() ? ByteReader(bytes, file.byte_order()).word(bytes.size()) : 0;
        return word >> 24 == 3 ? static_cast<u8>(word >> 16) : 0;
    }
    // Each of these came with its version.
    return symbols.contains("PyIter_Send")               ? 10
           : symbols.contains("PyFrame_GetBack")         ? 9
           : symbols.contains("Py_InitializeFromConfig") ? 8
                                                         : 0;
}

/// What the compiler split off has no name once stripped, but is the only function that is jumped into the middle of.
std::optional<binary::Extent> cold_part(binary::Binary& binary, const binary::Extent& hot) {
    const std::string code = binary.file().read({hot.start}, hot.size);
    for (const binary::Instruction& instruction : binary::disassemble(binary.file(), code, {hot.start}, {0})) {
        if (!instruction.target || instruction.target->value - hot.start < hot.size) continue;
        const binary::Section* section = binary.file().code_section_at(*instruction.target);
        if (section == nullptr || binary::LinkageTable::is_stub_section(*section)) continue;
        const binary::UnwindEntry* entry = binary.unwind_entries().find(*instruction.target);
        if (entry != nullptr && entry->start != *instruction.target)
            return binary::Extent{.start = entry->start.value, .size = entry->size};
    }
    return std::nullopt;
}

}  // namespace

std::shared_ptr<const Interpreter> Interpreter::in(binary::Binary& binary) {
    if (!binary.code() || !may_be_interpreter(*binary.code())) return nullptr;
    const Symbols symbols = symbols_of_python(*binary.code());
    auto evaluator = symbols.find("_PyEval_EvalFrameDefault");
    if (evaluator == symbols.end()) evaluator = symbols.find("PyEval_EvalFrameEx");
    if (evaluator == symbols.end()) return nullptr;

    Interpreter found{minor_version(*binary.code(), symbols),
                      symbols.contains("_Py_DecRefShared"),
                      {{.start = evaluator->second.address.value, .size = evaluator->second.size}}};
    // Only these versions need each call of the evaluator to be counted; later ones say where theirs are.
    if (const auto cold = found.minor <= 10 ? cold_part(binary, found.evaluator.front()) : std::nullopt)
        found.evaluator.push_back(*cold);
    return std::make_shared<const Interpreter>(std::move(found));
}

bool Interpreter::is_supported() const { return minor >= 8 && minor <= 14; }

bool Interpreter::evaluates_at(LinkAddress address) const {
    return std::any_of(evaluator.begin(), evaluator.end(),
                       [address](const binary::Extent& part) { return address.value - part.start < part.size; });
}

std::string Interpreter::name() const { return minor == 0 ? "a Python before 3.8" : fmt::format("Python 3.{}", minor); }

}  // namespace kprof::python
