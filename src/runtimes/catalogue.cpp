#include "runtimes/catalogue.hpp"

#include <array>

#include "base/text.hpp"

namespace kprof::runtimes {
namespace {

constexpr std::string_view node_flags = "run node with --perf-basic-prof";

constexpr std::array<Runtime, 11> known_runtimes{{
    {"libjvm.so", "run java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
     "a JVM lists only the code that it has when it is asked, so run `jcmd PID Compiler.perfmap` more often, and just "
     "before the recording ends",
     "-XX:+PreserveFramePointer",
     "run java with -XX:+PreserveFramePointer, and `jcmd PID Compiler.perfmap` during each part, as --on-rotate can"},
    {"node", node_flags, "", "", node_flags},
    {"libnode.so", node_flags, "", "", node_flags},
    {"libcoreclr.so", "run .NET with DOTNET_PerfMapEnabled=1"},
    {"mono-sgen", "run mono with --jitmap"},
    {"beam.smp", "run erl with +JPperf true"},
    {"libjulia", "run julia with ENABLE_JITPROFILING=1"},
    {"libruby", "run ruby with --yjit-perf"},
    {"opcache.so", "run php with -d opcache.jit_debug=0x10"},
    {"llvmjit.so", "set jit_profiling_support=on in PostgreSQL"},
    {"wasmtime", "run wasmtime with --profile=perfmap"},
}};

}  // namespace

const Runtime* runtime_in(std::string_view path) {
    const std::string_view name = base_name(path);
    for (const Runtime& runtime : known_runtimes) {
        // A version may follow.
        const std::string_view rest = name.substr(std::min(name.size(), runtime.file.size()));
        const bool is_version =
            rest.substr(0, rest.find(".so")).find_first_not_of("-.0123456789") == std::string_view::npos;
        if (name.starts_with(runtime.file) && (is_version || runtime.file.starts_with("lib"))) return &runtime;
    }
    return nullptr;
}

}  // namespace kprof::runtimes
