project(
  'kprof',
  'cpp',
  version: '1.1.0',
  license: 'MIT',
  meson_version: '>= 1.0.0',
  # Most of the compiler's time goes to templates that every file repeats, so files are compiled in groups.
  default_options: ['cpp_std=c++20', 'debug=false', 'optimization=2', 'warning_level=2', 'unity=on', 'unity_size=16'],
)

cpp = meson.get_compiler('cpp')
add_project_arguments(
  '-DKPROF_VERSION="@0@"'.format(meson.project_version()),
  '-D_GLIBCXX_ASSERTIONS',
  cpp.get_supported_arguments('-Wconversion', '-Wshadow=local', '-Wnon-virtual-dtor', '-Wno-missing-field-initializers'),
  # g++ takes a source file in a group for a header.
  cpp.get_supported_arguments('-Wno-subobject-linkage'),
  language: 'cpp',
)

if get_option('fuzz')
  sanitizers = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all']
  add_project_arguments(sanitizers, '-fsanitize=fuzzer-no-link', '-gline-tables-only', language: 'cpp')
  add_project_link_arguments(sanitizers, language: 'cpp')
endif

subdir('src')
subdir('man')
subdir('completion')
subdir('contrib')
subdir('tests')
