site_name: evocore
site_description: Fast, repeatable neuroevolution on a CPU
use_directory_urls: false  # so that the pages also open as files
strict: true

theme:
  name: material
  font: false
  palette:
    primary: teal
  features: [content.code.copy, navigation.footer, navigation.sections]

extra_css: [site.css]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight:
      pygments_lang_class: true
      line_spans: __span
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., plugins]
          options:
            filters: public
            heading_level: 3
            members_order: source
            show_if_no_docstring: true
            show_root_heading: true
            show_source: false
            separate_signature: true
            show_signature_annotations: true
            merge_init_into_class: true

nav:
  - Start: index.md
  - Guides:
      - A Gymnasium task, solved: control.md
      - Your own environment: gymnasium.md
      - Your own physics, compiled: compiled-tasks.md
      - Your own function: your-task.md
      - Plain vectors: objectives.md
      - Quality-diversity: quality-diversity.md
      - Several objectives: several-objectives.md
      - Coming from neat-python: neat-python.md
      - HyperNEAT: hyperneat.md
      - Networks that remember and learn: memory.md
      - Sweeps and studies: sweeps.md
      - Reports, replay and export: reports.md
      - Writing a plugin: plugin-tutorial.md
  - Concepts:
      - Algorithms: algorithms.md
      - Evolution strategies: strategies.md
      - Runs: runs.md
      - Architecture: architecture.md
  - Reference:
      - Tasks and schedules: tasks.md
      - The lander: lander.md
      - Inside a report: report-reference.md
      - Hooks and roles: plugin-reference.md
      - Python names for users: api.md
      - Python names for plugins: api-plugins.md
  - Evidence:
      - What reproduces: papers.md
      - Methods compared: comparisons.md
      - Speed: speed.md
      - Beside other libraries: peers.md
