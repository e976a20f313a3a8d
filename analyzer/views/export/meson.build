analyzer_dependencies += dependency('zlib')
analyzer_sources += files(
  'callgrind.c',
  'common.c',
  'firefox.c',
  'firefox_tables.c',
  'folded.c',
  'formats.c',
  'html.c',
  'html_comparison.c',
  'html_overview.c',
  'html_page.c',
  'html_sources.c',
  'numbering.c',
  'pprof.c',
  'protobuf.c',
  'speedscope.c',
  'stack_tree.c',
  'svg.c',
)

assets = {
  'page_body': files('page/page.html'),
  'page_style': files(
    'page/theme.css',
    'page/shell.css',
    'page/overview.css',
    'page/timeline.css',
    'page/flame.css',
    'page/tables.css',
  ),
  'page_script': files(
    'page/boxes.js',
    'page/data.js',
    'page/diff_page.js',
    'page/dom.js',
    'page/flame.js',
    'page/flame_paint.js',
    'page/highlight.js',
    'page/lanes.js',
    'page/profile_page.js',
    'page/profile_tables.js',
    'page/search.js',
    'page/shell.js',
    'page/source.js',
    'page/stacks.js',
    'page/table.js',
    'page/theme.js',
    'page/timeline.js',
    'page/tooltip.js',
    'page/units.js',
    # Last, since it runs the others.
    'page/main.js',
  ),
  'picture_style': files('page/picture.css'),
  'picture_script': files('page/picture.js'),
}
foreach name, inputs : assets
  analyzer_sources += custom_target(name,
    input: inputs,
    output: name + '.c',
    command: [find_program('embed.sh'), 'asset_' + name, '@INPUT@'],
    capture: true)
endforeach
