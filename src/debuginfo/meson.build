program_sources += files(
  'debug_finder.c',
  'debug_info.c',
  'debug_layout.c',
  'debug_parse.c',
  'debug_parse_lines.c',
  'debug_server.c',
  'debug_split.c',
  'debug_split_finder.c',
)
program_dependencies += dependency('libdebuginfod').partial_dependency(compile_args: true) # loaded on demand
