# GitHub disables a public repository's scheduled workflows after 60 idle days, and never enables
# them again. This one does, at the next push. It leaves alone a workflow that a person disabled.
name: Wake Harnessmith
on:
  push: { branches: [main, master] }
permissions: { actions: write }
jobs:
  wake:
    runs-on: ubuntu-latest
    steps:
      - run: |
          state=$(gh api "$WORKFLOW" --jq .state)
          if [ "$state" = disabled_inactivity ]; then gh api -X PUT "$WORKFLOW/enable"; fi
        env:
          GH_TOKEN: ${{ github.token }}
          WORKFLOW: repos/${{ github.repository }}/actions/workflows/harnessmith.yml
