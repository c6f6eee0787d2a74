program_sources += files(
  'content_id.c',
  'dwarf_view.c',
  'elf_file.c',
  'elf_recover.c',
  'extract_frames.c',
  'extract_go.c',
  'extract_inferred.c',
  'extract_stubs.c',
  'function_offset.c',
  'go_function.c',
  'go_module.c',
  'parse.c',
  'symbol_name.c',
  'symbol_table.c',
  'table_builder.c',
)
program_dependencies += [
  compiler.find_library('iberty'),
  dependency('libdw'),
  dependency('libelf'),
  dependency('liblzma'),
]
