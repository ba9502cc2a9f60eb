site_name: gridabs
theme: {name: readthedocs, highlightjs: false}
strict: true
use_directory_urls: false
validation: {omitted_files: warn, unrecognized_links: warn, anchors: warn}
markdown_extensions: [tables, {toc: {permalink: true}}]
extra_css: [style.css]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            merge_init_into_class: true
            docstring_section_style: list
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
nav:
  - index.md
  - tutorial.md
  - concepts.md
  - Guides:
      - guides/models.md
      - guides/simulators.md
      - guides/pddl.md
      - guides/choosing.md
      - guides/judging.md
      - guides/rules.md
      - guides/providers.md
      - guides/llms.md
      - guides/servers.md
      - guides/gymnasium.md
      - guides/planning.md
      - guides/rap.md
      - guides/learning.md
      - guides/options.md
      - guides/studies.md
      - guides/cluster.md
  - Reference:
      - reference/api.md
      - reference/inputs.md
      - reference/abstractions.md
      - reference/measures.md
      - reference/algorithms.md
      - reference/llms.md
      - reference/studies.md
      - reference/store.md
      - reference/thesis.md
  - limits.md
  - results.md
  - development.md
