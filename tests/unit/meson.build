# Each folder lists its tests in `unit_tests`; each file becomes one program.
cmocka = dependency('cmocka')
foreach folder : ['base', 'host', 'capture', 'identity', 'symbols', 'perfdata', 'store',
                  'monitor', 'record', 'query', 'render', 'top', 'fleet', 'daemon']
  unit_tests = []
  subdir(folder)
  foreach name : unit_tests
    test(folder / name,
      executable('test_@0@_@1@'.format(folder, name), folder / 'test_@0@.c'.format(name),
        c_args: '-DGOLDEN_DIRECTORY="@0@"'.format(meson.project_source_root() / 'tests/golden'),
        dependencies: [internals, cmocka]),
      timeout: 120)
  endforeach
endforeach
