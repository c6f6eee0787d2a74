program_sources += files(
  'refusal.c',
)
program_dependencies += dependency('libbpf', version: '>= 1.0')

# Each path here, below src/, turns NAME.bpf.c into "bpf/NAME.skel.h", with a `struct NAME_bpf`.
bpf_programs = [
  'collect/cgroups/removals',
  'collect/counters/counters',
  'collect/waits/waits',
  'sampling/rename_filter',
  'unwind/deep/deep_stacks',
]

bpftool = find_program('bpftool', dirs: ['/usr/sbin'])
foreach path : bpf_programs
  name = path.split('/')[-1]
  object = custom_target(input: '..' / path + '.bpf.c', output: name + '.bpf.o',
    depfile: name + '.bpf.d',
    command: [find_program('clang'), '@' + meson.current_source_dir() / 'flags.txt',
              '-I' + meson.project_source_root() / 'src',
              '-idirafter', '/usr/include/@0@-linux-gnu'.format(host_machine.cpu_family()),
              '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
  # Linking drops the DWARF, and keeps the BTF that CO-RE needs.
  linked = custom_target(input: object, output: name + '.linked.o',
    command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'])
  program_sources += custom_target(input: linked, output: name + '.skel.h', capture: true,
    command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', name + '_bpf'])
endforeach
