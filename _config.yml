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

# Give the repository's address here, and the launch and repository buttons appear.
repository:
  url: ""
  branch: main

launch_buttons:
  binderhub_url: https://mybinder.org
  notebook_interface: jupyterlab

html:
  favicon: book/_static/favicon.svg
  extra_footer: Text and data are under CC BY 4.0, and code is under the MIT licence.

sphinx:
  recursive_update: true
  extra_extensions: [sphinx.ext.autodoc]
  local_extensions:
    mathml: book/_ext
    mocks: book/_ext
    no_thebe: book/_ext
    repository: book/_ext
    symptomlab.publishing.templates: helpers
  config:
    # The reference needs only docstrings, and these libraries are slow to import.
    autodoc_mock_imports:
      [dask, distributed, keras, onnx, onnxruntime, openai, opendp, safetensors, statsforecast,
       tensorflow, tokenizers, torch, transformers, xgboost]
    autodoc_default_options:
      members: true
      undoc-members: true
      member-order: bysource
      # scikit-learn and pydantic add these to our classes.
      exclude-members: >-
        set_fit_request, set_predict_request, set_score_request, set_transform_request, model_config
    autodoc_inherit_docstrings: false
    autodoc_preserve_defaults: true
    add_module_names: false
    toc_object_entries: false
    default_role: literal
    myst_heading_anchors: 3
    html_context: {default_mode: auto}
    # Search and the glossary do the work of these indexes, which are too wide for a phone.
    html_use_index: false
    html_domain_indices: false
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
