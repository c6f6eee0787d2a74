program_sources += files(
  'code_map.c',
  'name_account.c',
  'overlayfs.c',
  'process_files.c',
)
