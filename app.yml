# The GitHub App's manifest. The set-up page adds this server's addresses to it.
name: Harnessmith
description: Finds the mistakes that coding agents repeat, and proposes the smallest change that stops them.
public: false # the set-up page makes it public if people outside its owner must log in

default_permissions:
  metadata: read
  contents: write # to read the instruction files, and to push the pull request's branch
  pull_requests: write
  issues: write # the dashboard, and replies to commands
  actions: read # failed runs and their logs
  checks: write # the harness check, and reading other CI systems
  statuses: read
  members: read # to ask a team for a review

default_events:
  - push
  - repository
  - issues
  - issue_comment
  - pull_request
  - pull_request_review
  - pull_request_review_comment
  - pull_request_review_thread
  - workflow_run
  - check_run
  - status
