# Each target, with the number of inputs that scripts/test gives it: about a second's worth.
fuzz_targets = {
  'binary': 1000,
  'chunk': 1000,
  'config': 5000,
  'control_fifo': 3000,
  'control_socket': 3000,
  'debug_file': 1000,
  'events': 3000,
  'fleet_reply': 300,
  'host_files': 1000,
  'http_query': 5000,
  'jit_map': 5000,
  'kallsyms': 1000,
  'live_events': 3000,
  'meter_files': 500,
  'perfdata': 300,
  'sandbox_output': 1000,
  'saved_state': 1000,
  'segment': 300,
  'snapshot': 300,
  'tracepoint_formats': 300,
  'unwind': 10000,
  'values': 5000,
}

fuzz_arguments = ['-Wno-missing-field-initializers',
                  '-DSPECIMEN_DIRECTORY="@0@"'.format(meson.current_build_dir())]
fuzz_link_arguments = ['-fsanitize=fuzzer']
foreach name : ['clickhouse_ask', 'function_offset_find', 'hc_events_open',
                'jit_file_read_recorded', 'open_debug_files', 'open_regular_file', 'open_recorded_file',
                'sandbox_free', 'sandbox_new', 'sandbox_run', 'supervisor_reload',
                'supervisor_stop', 'tracefs_find']
  fuzz_link_arguments += '-Wl,--wrap=' + name
endforeach

own_link_arguments = {'tracepoint_formats': ['-Wl,--wrap=tep_alloc,--wrap=tep_parse_format']}

specimens = custom_target('specimens', input: 'specimen.c',
  output: ['specimen.debug', 'specimen.mini', 'specimen.symbols', 'specimen.headless',
           'specimen.zlib', 'specimen.zstd', 'specimen.skeleton4', 'specimen.skeleton5',
           'specimen.dwp', 'specimen5.dwo'],
  command: [find_program('make-specimens'), '@INPUT@', '@OUTDIR@'])
fuzz_support = static_library('fuzz',
  'fuzz.c', 'history.c', 'perfdata_seed.c', 'questions.c', 'stand_ins.c',
  c_args: fuzz_arguments, dependencies: internals.partial_dependency(compile_args: true, includes: true),
  include_directories: includes, build_by_default: false)

fuzzers = []
foreach name, runs : fuzz_targets
  fuzzer = executable('fuzz_' + name, 'fuzz_@0@.c'.format(name), c_args: fuzz_arguments,
    link_with: fuzz_support, link_depends: specimens[0],
    link_args: fuzz_link_arguments + own_link_arguments.get(name, []),
    dependencies: internals, build_by_default: can_fuzz)
  fuzzers += fuzzer
  if can_fuzz
    test(name, find_program('run'), args: [fuzzer, '', '-seed=1', '-runs=@0@'.format(runs)],
      timeout: 120)
  endif
endforeach
alias_target('fuzzers', fuzzers)
