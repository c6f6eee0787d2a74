program_sources += files(
  'json.c',
  'table.c',
)
program_dependencies += dependency('json-c')
