program_sources += files(
  'binaries.c',
  'confine.c',
  'elf_file.c',
  'kallsyms.c',
  'loader.c',
  'parse.c',
  'reach.c',
  'sandbox.c',
  'symbolizer.c',
  'table.c',
  'table_builder.c',
)
program_dependencies += [
  compiler.find_library('iberty'),
  dependency('libdw'),
  dependency('libelf'),
  dependency('liblzma'),
  dependency('libseccomp'),
]
