program_sources += files(
  'arch_@0@.c'.format(host_machine.cpu_family()),
  'cfi.c',
  'code_flow.c',
  'frame_state.c',
  'instruction_@0@.c'.format(host_machine.cpu_family()),
  'rule_map.c',
  'unwind.c',
)
