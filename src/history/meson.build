generated += custom_target('page_files.h',
  input: [embed_script, files('page.html', 'page.css', 'page.js', 'page_address.js', 'page_chart.js', 'page_data.js',
    'page_filter.js', 'page_list.js', 'page_nodes.js', 'page_panel.js', 'page_point.js', 'page_words.js')],
  output: 'page_files.h',
  command: embed_command,
  capture: true)
