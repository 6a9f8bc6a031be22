name: Harnessmith
on:
  schedule: [{ cron: '17 6 * * *' }]
  workflow_dispatch:
  issue_comment: { types: [created] }
permissions: { contents: write, issues: write, pull-requests: write, actions: read }
jobs:
  round:
    if: github.event_name != 'issue_comment' || contains(github.event.comment.body, '/harnessmith') || contains(github.event.comment.body, '/retro')
    runs-on: ubuntu-latest
    concurrency: { group: harnessmith, queue: max }
    steps:
      - uses: OWNER/harnessmith@COMMIT_SHA
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }} # optional
