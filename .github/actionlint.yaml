paths:
  examples/workflow.yml:
    ignore:
      # GitHub added this key after actionlint 1.7.12.
      - unexpected key "queue" for "concurrency" section
