program_sources += files(
  'breakdown.c',
  'breakdown_files.c',
  'breakdown_rows.c',
  'breakdown_scan.c',
  'breakdown_trim.c',
  'breakdown_waits.c',
  'cgroup_waits.c',
  'findings.c',
  'wait_groups.c',
  'wait_kind.c',
  'wait_lengths.c',
  'wait_place.c',
)
