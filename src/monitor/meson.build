program_sources += files(
  'attribution.c',
  'attribution_bpf.c',
  'attribution_log.c',
  'blkio_check.c',
  'block_devices.c',
  'bpf_refusal.c',
  'cache.c',
  'cache_groups.c',
  'cache_threads.c',
  'cgroup_files.c',
  'cgroup_quota.c',
  'counters.c',
  'event_measure.c',
  'dial.c',
  'gauges.c',
  'hierarchy.c',
  'io_count.c',
  'ledger.c',
  'lookout.c',
  'machine_counters.c',
  'post.c',
  'removals.c',
  'rules.c',
  'station.c',
  'tree.c',
  'wait_account.c',
  'wait_books.c',
  'wait_fold.c',
  'wait_ledger.c',
  'wait_probes.c',
  'wait_spans.c',
  'wait_stacks.c',
)

# Each path here, from this folder, turns NAME.bpf.c into "monitor/NAME.skel.h", with a `struct NAME_bpf`.
bpf_programs = [
  '../record/deep_stacks',
  '../record/rename_filter',
  'counters',
  'removals',
  'waits',
]

program_dependencies += dependency('libbpf', version: '>= 1.0')

bpftool = find_program('bpftool', dirs: ['/usr/sbin'])
foreach path : bpf_programs
  name = path.split('/')[-1]
  object = custom_target(input: path + '.bpf.c', output: name + '.bpf.o', depfile: name + '.bpf.d',
    command: [find_program('clang'), '@' + meson.current_source_dir() / 'bpf_flags.txt',
              '-I' + meson.project_source_root() / 'src',
              '-idirafter', '/usr/include/@0@-linux-gnu'.format(host_machine.cpu_family()),
              '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
  # Linking drops the DWARF, and keeps the BTF that CO-RE needs.
  linked = custom_target(input: object, output: name + '.linked.o',
    command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'])
  program_sources += custom_target(input: linked, output: name + '.skel.h', capture: true,
    command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', name + '_bpf'])
endforeach
