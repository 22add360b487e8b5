# `make docs` builds the manual into .site/, and fails on a broken link, a broken anchor or a page
# that is missing from `nav`.
site_name: opsconsole
docs_dir: docs
site_dir: .site
strict: true
use_directory_urls: false  # so that the built pages also open from a folder
exclude_docs: |
  /docker/
  /tools/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # no request to another site
  features: [content.code.copy, navigation.footer, navigation.indexes, navigation.tabs]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How-to:
      - how-to/index.md
      - how-to/connect-a-service.md
      - how-to/receive-webhooks.md
      - how-to/run-on-a-schedule.md
      - how-to/start-a-run.md
      - how-to/add-an-approver.md
      - how-to/send-alerts.md
      - how-to/test-a-workflow.md
      - how-to/mend-runs.md
      - how-to/pause-calls.md
      - how-to/back-up.md
  - Reference:
      - reference/index.md
      - Writing workflows:
          - workflow-format.md
          - expressions.md
          - branches.md
          - asking-people.md
          - triggers.md
          - webhooks.md
          - builder.md
      - Calling other systems:
          - connections.md
          - http.md
          - soft-errors.md
          - files.md
          - mail.md
          - sql.md
          - language-model.md
          - actions.md
      - Checking and testing:
          - checker.md
          - simulation.md
          - workflows-as-code.md
          - other-tools.md
      - Daily work:
          - inbox.md
          - console.md
          - repairing-runs.md
          - chat.md
          - questions.md
          - planner.md
      - Orders, negotiations and chats:
          - orders.md
          - negotiations.md
          - gateway.md
          - conversations.md
      - Running the console:
          - operating.md
          - deployment.md
          - docker.md
          - monitoring.md
          - backup.md
          - isolation.md
          - access.md
          - signing-in.md
          - people-and-data.md
      - For programs:
          - api.md
          - agents.md
          - python.md
      - Lists:
          - Commands: reference/commands.md
          - Settings: reference/settings.md
          - Routes: reference/routes.md
          - functions.md
          - limits.md
      - The contract and the code:
          - semantics.md
          - faults.md
          - performance.md
          - architecture.md
          - grammar.md
  - Why:
      - why/promise.md
      - why/design.md
      - classic-failures.md
      - why/comparison.md
  - Glossary: glossary.md
