project('hindcast', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu17', 'buildtype=debugoptimized', 'warning_level=2', 'werror=true'])

compiler = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-DHINDCAST_VERSION="@0@"'.format(meson.project_version()),
  '-fno-omit-frame-pointer', '-fstack-protector-strong',
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', '-Wformat-security',
  language: 'c')

includes = include_directories('include', 'src')

# Each folder adds its files and dependencies to the library, to the program, or to both.
library_sources = []
library_dependencies = []
program_sources = []
program_dependencies = []
foreach line : import('fs').read('src/layers.txt').split('\n')
  foreach folder : line.split('#')[0].split()
    subdir('src' / folder)
  endforeach
endforeach

core = static_library('core', library_sources, include_directories: includes,
  dependencies: library_dependencies, gnu_symbol_visibility: 'hidden', pic: true)
program = static_library('program', program_sources, include_directories: includes,
  dependencies: library_dependencies + program_dependencies)
internals = declare_dependency(link_with: [program, core], include_directories: includes,
  dependencies: library_dependencies + program_dependencies)

hindcast = executable('hindcast', 'src/cli/main.c', dependencies: internals, install: true)
executable('make-store', 'bench/make_store.c', dependencies: [internals, compiler.find_library('m')])
subdir('include')
subdir('packaging')
if get_option('tests')
  # Any build describes the fuzzers, for lint's sake. One that can make them has nothing else.
  can_fuzz = '-fsanitize=fuzzer-no-link' in get_option('c_args')
  if not can_fuzz
    subdir('tests/unit')
    subdir('tests/sanitize')
  endif
  subdir('tests/fuzz')
endif
