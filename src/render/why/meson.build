program_sources += files(
  'why.c',
  'why_finding.c',
  'why_json.c',
  'why_tables.c',
  'why_words.c',
)
