install_subdir('hindcast', install_dir: get_option('includedir'))

version_script = meson.current_source_dir() / 'libhindcast.map'
shared = shared_library('hindcast', link_whole: core, soversion: '0', version: meson.project_version(),
  link_args: ['-Wl,--version-script=' + version_script], link_depends: version_script, install: true)

# An archive exports every function that is not static. Linking it into one object first lets all
# but the public ones be made local, so that they cannot clash with a program's own.
joined = custom_target('joined', input: core, output: 'joined.o',
  command: [find_program('ld'), '-r', '--whole-archive', '@INPUT@', '-o', '@OUTPUT@'])
sealed = custom_target('sealed', input: joined, output: 'hindcast.o',
  command: [find_program('objcopy'), '--localize-hidden', '@INPUT@', '@OUTPUT@'])
static_library('hindcast', sealed, install: true)

import('pkgconfig').generate(shared,
  description: 'perf_event rings merged by time, and task and cgroup names over time')

executable('live', '../examples/live.c', include_directories: '.', link_with: shared)
