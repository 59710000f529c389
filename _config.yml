title: From Symptoms to Signals
author: the symptomlab authors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", _build, "**.ipynb_checkpoints"]

# `symptomlab build` executes the chapters; rendering only shows the outputs that they hold.
execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

launch_buttons:
  binderhub_url: ""

html:
  extra_footer: Text and data are under CC BY 4.0, and code is under the MIT licence.

sphinx:
  recursive_update: true
  local_extensions:
    mathml: book/_ext
  config:
    html_math_renderer: mathml
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_theme_options:
      navbar_persistent: []
    nb_code_prompt_show: Show the figure's code
    nb_code_prompt_hide: Hide the figure's code
    nb_render_markdown_format: gfm
    nb_mime_priority_overrides: [[html, application/scrapbook.scrap.json+json, null]]
    suppress_warnings: [mystnb.unknown_mime_type]
