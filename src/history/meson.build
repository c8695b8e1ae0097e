generated += custom_target('page_files.h',
  input: [embed_script, files('page.html', 'page.css', 'page_data.js', 'page_chart.js', 'page.js')],
  output: 'page_files.h',
  command: embed_command,
  capture: true)
