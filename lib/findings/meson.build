lib_sources += files(
  'catalog.c',
  'finding.c',
  'trouble.c',
)
