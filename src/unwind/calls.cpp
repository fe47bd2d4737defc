#include "unwind/calls.hpp"

#include <elf.h>

#include "unwind/aarch64/inference.hpp"
#include "unwind/x86_64/inference.hpp"

namespace kprof::unwind {

using binary::aarch64::Word;

bool follows_call(const binary::ElfFile& file, LinkAddress address) {
    return file.machine() == EM_AARCH64 ? aarch64::word_at(file, address - Word::size).calls()
                                        : x86_64::follows_call(file, address);
}

std::optional<LinkAddress> call_target(const binary::ElfFile& file, LinkAddress address) {
    if (file.machine() != EM_AARCH64) return x86_64::call_target(file, address);
    const Word word = aarch64::word_at(file, address - Word::size);
    return word.calls() ? word.destination(address - Word::size) : std::nullopt;
}

std::vector<LinkAddress> calls_between(const binary::ElfFile& file, const binary::Extent& caller, LinkAddress callee) {
    const std::string code = file.read({caller.start}, caller.size);
    const bool has_words = file.machine() == EM_AARCH64;
    const size_t length = has_words ? Word::size : 5;
    std::vector<LinkAddress> calls;
    for (size_t at = 0; at + length <= code.size(); at += has_words ? Word::size : 1) {
        const LinkAddress after{caller.start + at + length};
        if ((has_words || code[at] == '\xe8') && call_target(file, after) == callee) calls.push_back(after - 1);
    }
    return calls;
}

}  // namespace kprof::unwind
