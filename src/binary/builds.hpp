#pragma once

#include <map>

#include "base/code_print.hpp"
#include "binary/elf_file.hpp"

/// Whether a file is a certain build. A build-id alone doesn't tell, since patched and rebuilt files may share one.
namespace kprof::binary {

/// perf pads short build-ids with zeros, and the kernel passes on only 20 bytes.
bool same_build_id(std::string_view a, std::string_view b);

/// Of a file that has its code. Large code is sampled at even steps.
CodePrint print_of(const ElfFile& file);

/// Why the file's code is not that of the print, or "". Of a debug file only the layout can be compared.
std::string contradict_code(const ElfFile& file, const CodePrint& print);

/// Why the file's symbols are not those of a build with these functions, given by their starts, or "".
std::string contradict_names(const ElfFile& file, const std::map<u64, std::string>& functions);

/// The link address of a mapping's first byte. Tools such as patchelf move segments within a file, so in a
/// `stand_in` for the mapped file, one that is as large as the mapping counts for more than an offset does.
/// Nothing if the mapping holds none of the file's code.
std::optional<LinkAddress> place_mapping(const ElfFile& file, FileOffset offset, u64 size, bool stand_in);

}  // namespace kprof::binary
