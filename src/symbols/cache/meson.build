program_sources += files(
  'name_pages.c',
  'table_cache.c',
  'table_directory.c',
  'table_file.c',
  'table_set.c',
)
