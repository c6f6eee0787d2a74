program_sources += files(
  'field_text.c',
  'formats.c',
  'formats_parse.c',
  'probes.c',
)
program_dependencies += dependency('libtraceevent')
