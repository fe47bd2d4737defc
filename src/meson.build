sources = files(
  'analysis/call_estimate.cpp',
  'analysis/call_graph.cpp',
  'analysis/names.cpp',
  'analysis/selection.cpp',
  'analysis/table.cpp',
  'analysis/tree.cpp',
  'base/compression.cpp',
  'base/file.cpp',
  'base/input_file.cpp',
  'base/output_file.cpp',
  'base/text.cpp',
  'base/unicode.cpp',
  'binary/binary.cpp',
  'binary/call_frames.cpp',
  'binary/debuginfod.cpp',
  'binary/demangle.cpp',
  'binary/elf_file.cpp',
  'binary/finder.cpp',
  'binary/go_symbols.cpp',
  'binary/plt.cpp',
  'binary/symbol_table.cpp',
  'binary/unwind_entries.cpp',
  'binary/vdso.cpp',
  'collect/collector.cpp',
  'collect/image_opener.cpp',
  'collect/jit_process.cpp',
  'collect/jit_symbols.cpp',
  'collect/kernel_namer.cpp',
  'collect/live_kernel.cpp',
  'collect/processes.cpp',
  'collect/stack_builder.cpp',
  'collect/user_images.cpp',
  'events/attributes.cpp',
  'events/decoder.cpp',
  'events/event_parser.cpp',
  'events/event_set.cpp',
  'events/generic_events.cpp',
  'events/permissions.cpp',
  'events/plan.cpp',
  'events/ring.cpp',
  'events/sysfs_events.cpp',
  'events/traced_calls.cpp',
  'events/vendor_events.cpp',
  'formats/load.cpp',
  'kernel/bpf.cpp',
  'kernel/identity.cpp',
  'kernel/kallsyms.cpp',
  'kernel/module_watcher.cpp',
  'kernel/modules.cpp',
  'kernel/slide.cpp',
  'kernel/vmlinux.cpp',
  'profile/interner.cpp',
  'profile/merge.cpp',
  'profile/profile.cpp',
  'profile/tally.cpp',
  'record/capture.cpp',
  'record/coverage.cpp',
  'record/diagnosis.cpp',
  'record/facts.cpp',
  'record/kernel_names.cpp',
  'record/process_scan.cpp',
  'record/process_state.cpp',
  'record/record_buffer.cpp',
  'record/recording.cpp',
  'record/runner.cpp',
  'record/workload.cpp',
  'render/call_graph_text.cpp',
  'render/folded.cpp',
  'render/info.cpp',
  'render/report_csv.cpp',
  'render/report_json.cpp',
  'render/report_text.cpp',
  'render/style.cpp',
  'symbolize/image_files.cpp',
  'symbolize/names.cpp',
  'trace/chunk.cpp',
  'trace/chunk_decoder.cpp',
  'trace/reader.cpp',
  'trace/records.cpp',
  'trace/writer.cpp',
  'unwind/code_map.cpp',
)
x86_64_sources = files(
  'unwind/x86_64/inference.cpp',
  'unwind/x86_64/libunwind_step.cpp',
  'unwind/x86_64/rules.cpp',
  'unwind/x86_64/unwinder.cpp',
)
generic_sources = files(
  'unwind/unwinder_generic.cpp',
)
cli_sources = files(
  'cli/console.cpp',
  'cli/doctor.cpp',
  'cli/export.cpp',
  'cli/info.cpp',
  'cli/inputs.cpp',
  'cli/main.cpp',
  'cli/record.cpp',
  'cli/record_options.cpp',
  'cli/report.cpp',
  'cli/verb.cpp',
)

dependencies = [
  dependency('threads'),
  dependency('dl'),
  dependency('libelf'),
  dependency('libdw'),
  dependency('libzstd'),
  dependency('liblzma'),
  dependency('liblz4'),
  dependency('zlib'),
  dependency('libmd'),
  dependency('fmt'),
  dependency('nlohmann_json', include_type: 'system'),
  cpp.find_library('iberty', has_headers: 'libiberty/demangle.h'),
  cpp.find_library('pfm', has_headers: 'perfmon/pfmlib.h'),
]
foreach header : ['tsl/robin_map.h', 'protozero/pbf_reader.hpp', 'elfutils/debuginfod.h']
  cpp.has_header(header, required: true)
endforeach

if host_machine.cpu_family() == 'x86_64'
  sources += x86_64_sources
  # Not through pkg-config, which would add plain libunwind and so replace the C++ runtime's own unwinder.
  dependencies += [cpp.find_library('unwind-x86_64'), cpp.find_library('Zydis')]
else
  sources += generic_sources
endif

precompiled = 'base/precompiled.hpp'
library = static_library('kprof', sources, dependencies: dependencies, cpp_pch: precompiled)
kprof_library = declare_dependency(link_with: library, dependencies: dependencies, include_directories: '.')
kprof = executable('kprof', cli_sources, dependencies: kprof_library, cpp_pch: precompiled, install: true)
