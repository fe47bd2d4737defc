catch2 = dependency('catch2', required: get_option('tests'), include_type: 'system', allow_fallback: get_option('tests').enabled())

unit_sources = files(
  # First, since it must configure Catch before another file of its group includes that.
  'support/main.cpp',
  'analysis/views_test.cpp',
  'base/base_test.cpp',
  'binary/names_test.cpp',
  'collect/call_timer_test.cpp',
  'collect/collector_test.cpp',
  'collect/losses_test.cpp',
  'collect/skid_test.cpp',
  'collect/wall_test.cpp',
  'diff/gate_test.cpp',
  'diff/together_test.cpp',
  'events/event_parser_test.cpp',
  'events/ring_test.cpp',
  'events/tracepoint_fields_test.cpp',
  'fuzz/findings_test.cpp',
  'kernel/kallsyms_test.cpp',
  'kernel/symbol_cache_test.cpp',
  'python/python_test.cpp',
  'record/counter_scaler_test.cpp',
  'record/reconcile_test.cpp',
  'record/record_buffer_test.cpp',
  'runtimes/code_names_test.cpp',
  'support/helpers.cpp',
  'support/raw_records.cpp',
  'trace/fixture_test.cpp',
  'trace/trace_test.cpp',
  'unwind/unwinder_test.cpp',
)

fuzz_targets = files('fuzz/side_inputs.cpp', 'fuzz/targets.cpp')

if catch2.found()
  unit_tests = executable('unit-tests', unit_sources, fuzz_targets, dependencies: [kprof_library, catch2], cpp_pch: 'support/precompiled.hpp')
  test('unit', unit_tests, env: {'KPROF_TESTS': meson.current_source_dir()}, timeout: 600)
endif

executable('replay', 'bench/replay.cpp', 'support/raw_records.cpp', dependencies: kprof_library, build_by_default: false)

if get_option('fuzz')
  executable('fuzzer', 'fuzz/entry.cpp', fuzz_targets, dependencies: kprof_library, link_args: '-fsanitize=fuzzer')
endif
