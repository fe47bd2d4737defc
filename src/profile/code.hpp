#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/code_print.hpp"
#include "base/cut_reason.hpp"
#include "base/types.hpp"

namespace kprof {

using ImageId = u32;
using FunctionId = u32;
using FrameId = u32;
using SourceFileId = u32;

constexpr u64 no_address = ~u64{0};
constexpr std::string_view unknown_name = "[unknown]";
constexpr std::string_view kernel_image_name = "vmlinux";
constexpr std::string_view guest_kernel_image_name = "guest-vmlinux";

// Traces store the values of these enumerations.
enum class Space : u8 { user, kernel, module };
enum class ImageKind : u8 { other, file, vdso, anonymous, kernel, module, bpf, python, guest };

/// What the addresses of an image's frames count from.
enum class Addressing : u8 {
    link,         ///< They are link addresses.
    file_offset,  ///< The start of a file that could not be read.
    text,         ///< The kernel's `_text`.
    stext,        ///< The kernel's `_stext`.
    anchor,       ///< An undisclosed multiple of 2 MiB, because the kernel's base was hidden.
    start,        ///< The start of the module or BPF program.
    runtime,      ///< Zero, in the process.
};

/// How good the symbol table was that named an image's frames.
enum class Naming : u8 { none, exported, full };

/// A body of code: a program, a library, the kernel, a module, a process's generated code, a file of Python, or what a
/// virtual machine runs. The path of that one is the pid of its process.
struct Image {
    std::string name{unknown_name};
    std::string path;
    ImageKind kind = ImageKind::other;
    Space space = Space::user;
    Addressing addressing = Addressing::link;
    Naming naming = Naming::none;
    /// In hexadecimal. The hash stands in where there is no build-id.
    std::string build_id;
    std::string content_hash;
    /// `uname -r` and `uname -v`, for the kernel and its modules.
    std::string release;
    std::string version;
    /// A module's code sections, as distances from its start.
    std::map<std::string, u64> sections;
    CodePrint code;
    /// A module that was not built with its kernel.
    bool out_of_tree = false;
    /// Set where `name` has been lengthened to tell the image from namesakes. Traces don't store that.
    std::string file_name_if_renamed;

    [[nodiscard]] const std::string& file_name() const {
        return file_name_if_renamed.empty() ? name : file_name_if_renamed;
    }

    /// Whether its code comes from an ELF file on disk.
    [[nodiscard]] bool has_file() const {
        return kind == ImageKind::file || kind == ImageKind::kernel || kind == ImageKind::module;
    }
    bool operator==(const Image&) const = default;
};

struct Function {
    ImageId image = 0;
    /// As the linker spelled it; empty if unknown.
    std::string name;
    /// In Python, its first line.
    u64 start = no_address;

    bool operator==(const Function&) const = default;
};

/// A place in the code. A caller's address is that of the last byte of its call instruction.
struct Frame {
    FunctionId function = 0;
    /// The function was inlined into that of the frame above.
    bool inlined = false;
    /// Of a frame that stands in for missing ones.
    CutReason cut = CutReason::unknown;
    u64 address = no_address;
    SourceFileId file = 0;
    u32 line = 0;
    /// The native frame whose place it takes, which has a lower id; 0 if there is none. Of the Python frames that one
    /// call of the evaluator runs, only the innermost has it.
    FrameId host = 0;

    bool operator==(const Frame&) const = default;
};

/// The instructions of a kernel function as they were in memory. They are text, since their bytes hold addresses.
struct RunningCode {
    struct Instruction {
        u32 size = 0;
        /// Without the operand, if that is `target`.
        std::string text;
        /// Where in the function it jumps to.
        std::optional<u64> target;

        bool operator==(const Instruction&) const = default;
    };

    FunctionId function = 0;
    /// Empty if merged traces differ.
    std::vector<Instruction> instructions;
};

/// By the name of its file, such as libc.so.6 or _json.cpython-311-x86_64-linux-gnu.so.
constexpr bool is_library(std::string_view name) {
    return name.ends_with(".so") || name.find(".so.") != std::string_view::npos;
}

constexpr std::string_view space_name(Space space) {
    return space == Space::user ? "user" : space == Space::kernel ? "kernel" : "module";
}

}  // namespace kprof
