# `make docs` builds the manual into site/. The site needs no network, and opens from the disk.
site_name: nnlite
strict: true
use_directory_urls: false
hooks: [docs/site_build/hooks.py]
exclude_docs: "*.py"
extra_css: [site_build/style.css]

# The hooks write index.md from the README, and the pages in lessons/, api/ and source/ from the code.
nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Tasks:
      - "vad: events": vad.md
      - "clips: one label a clip": clips.md
      - "machine: states": machine.md
      - "spectrum: radio": spectrum.md
      - "emotion: dialogues": emotion.md
      - "bodyshape: types": bodyshape.md
  - Data and chips:
      - files.md
      - sensors.md
      - commands.md
      - microcontroller.md
      - integers.md
  - The library:
      - engine.md
      - dsp.md
      - pytorch.md
      - model-file.md
      - architecture.md
  - Lessons:
      - lessons.md
      - lessons/lesson_1_mfcc.md
      - lessons/lesson_2_bptt.md
      - lessons/lesson_3_vanishing_gradients.md
      - lessons/lesson_4_message_passing.md
      - lessons/lesson_5_anderson_darling.md
      - lessons/lesson_6_integers.md
  - formulas.md
  - papers.md
  - results.md
  - API reference:
      - api.md
      - api/nnlite.md
      - api/nnlite.dsp.md
      - api/nnlite.tasks.md
      - api/nnlite.tasks.vad.md
      - api/nnlite.tasks.clips.md
      - api/nnlite.tasks.machine.md
      - api/nnlite.tasks.spectrum.md
      - api/nnlite.tasks.emotion.md
      - api/nnlite.tasks.bodyshape.md
      - api/nnlite.tasks.export.md
  - glossary.md
  - changelog.md
not_in_nav: source/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  palette: {primary: blue grey}
  features: [content.code.copy, navigation.footer]

markdown_extensions:
  - toc: {permalink: true}
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.arithmatex: {generic: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [build/api]
          options:
            docstring_style: null
            extensions: [docs/site_build/docstrings.py]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            show_root_heading: true
            show_if_no_docstring: true
            show_bases: false
            show_labels: false
            line_length: 80
