site_name: cutwise
site_description: Fast, exact discretization of columns into intervals, groups or fuzzy sets
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
exclude_docs: tools/
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
nav:
  - Getting started: index.md
  - Installing: install.md
  - Choosing a method: choosing.md
  - Bins and encodings: bins.md
  - Methods:
      - Unsupervised: methods/unsupervised.md
      - Splitting: methods/splitting.md
      - Merging: methods/merging.md
      - Monotonic: methods/monotonic.md
      - Continuous targets: methods/variance.md
      - Groups of categories: methods/groups.md
      - Joint bins: methods/joint.md
      - Fuzzy: methods/fuzzy.md
  - Judging methods:
      - Comparing: comparing.md
      - Quality on real tables: quality.md
      - Networks: networks.md
      - The μFCM paper: paper.md
  - The path to production:
      - Tables, edits and plots: tables.md
      - Categories, times and amounts: kinds.md
      - Saving and exporting: production.md
      - Command line: command-line.md
      - Large data: large-data.md
      - Moving from other tools: migrating.md
  - Reference:
      - Performance: performance.md
      - Limits: limits.md
      - File format: file-format.md
      - API: api.md
      - Architecture: architecture.md
