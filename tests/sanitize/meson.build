# The program that `scripts/test sanitize` runs.
executable('hindcast', 'reports.c', objects: hindcast.extract_all_objects(recursive: false),
  link_args: '-Wl,--wrap=setrlimit64', dependencies: internals)
