#include <elf.h>

#include "binary/demangle.hpp"
#include "binary/finder.hpp"
#include "binary/symbol_table.hpp"
#include "support/catch.hpp"

namespace kprof::binary {

TEST_CASE("C++ and both kinds of Rust names are demangled, and nothing else") {
    CHECK(demangle("_ZN2ns1fEic") == "ns::f(int, char)");
    CHECK(demangle("_ZdlPv@plt") == "operator delete(void*)@plt");
    CHECK(demangle("_ZN4core3fmt5write17h0123456789abcdefE") == "core::fmt::write");
    CHECK(demangle("_RNvCs1234_7mycrate4work") == "mycrate::work");
    CHECK(demangle("i") == "i");
}

TEST_CASE("short names keep what tells functions apart, with balanced brackets") {
    CHECK(shorten("std::vector<int, std::allocator<int> >::push_back(int const&)") == "std::vector::push_back");
    CHECK(shorten("unsigned long ns::f<std::pair<int, int> >(int) const") == "ns::f");
    CHECK(shorten("bool std::operator< <char>(A<char> const&, A<char> const&)") == "std::operator<");
    CHECK(shorten("A::operator()(int) const") == "A::operator()");
    CHECK(shorten("operator new(unsigned long)") == "operator new");
    CHECK(shorten("(anonymous namespace)::f(int) [clone .cold]") == "(anon)::f.cold");
    CHECK(shorten("main::{lambda(int)#2}::operator()(int) const") == "main::{lambda#2}::operator()");
    CHECK(shorten("<alloc::vec::Vec<T> as core::ops::Drop>::drop") == "<alloc::vec::Vec as core::ops::Drop>::drop");
    CHECK(shorten("main.(*Tree).Walk") == "main.(*Tree).Walk");
    CHECK(shorten("broken::name<(int") == "broken::name<(int");
}

TEST_CASE("only compilers' suffixes count as clones") {
    CHECK(without_clone_suffix("parse.constprop.0.isra.0") == "parse");
    CHECK(without_clone_suffix("parse.cold") == "parse");
    CHECK(without_clone_suffix("main.part.func1") == "main.part.func1");
    CHECK(without_clone_suffix("runtime.mallocgc") == "runtime.mallocgc");
}

TEST_CASE("a symbol table picks the public alias and leaves gaps unnamed") {
    const SymbolTable table({{"__libc_free", 0x100, 16, 0x400, STB_GLOBAL},
                             {"cfree@V1", 0x100, 16, 0x400, STB_GLOBAL},
                             {"free@@V1", 0x100, 16, 0x400, STB_GLOBAL},
                             {"label", 0x108, 0, 0x400, STB_LOCAL},
                             {"next", 0x200, 16, 0x400, STB_LOCAL}},
                            SymbolTable::Rules::user);
    CHECK(table.find(0x10f)->name == "free");
    CHECK(table.find(0x110) == nullptr);
}

TEST_CASE("a build-id matches only itself, padded or not") {
    CHECK(same_build_id("abcd", "abcd0000"));
    CHECK(!same_build_id("abcd", "abcd0001"));
    CHECK(!same_build_id("", ""));
}

}  // namespace kprof::binary
