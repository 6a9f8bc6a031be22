name: Harnessmith
description: Finds the mistakes that coding agents repeat, and opens one pull request with the smallest change that stops them.

inputs:
  token:
    description: Writes the pull request and the dashboard.
    default: ${{ github.token }}
  anthropic-api-key:
    description: With a key, a model also reads the evidence.
    default: ''
  model-id:
    description: The model to ask.
    default: ''
  dry-run:
    description: With `true`, the job's summary shows the plan, and nothing is written.
    default: 'false'
  server:
    description: The address of a Harnessmith server. With it, the step only uploads `session`.
    default: ''
  session:
    description: The transcript to upload, such as claude-code-action's output `execution_file`.
    default: ''
  branch:
    description: The branch of the agent's work. By default, the one that is checked out.
    default: ''

runs:
  using: composite
  steps:
    # Inputs reach the script as variables. The repository is not checked out, and nothing is cached.
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/action.sh"
      env:
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key }}
        INPUT_MODEL_ID: ${{ inputs.model-id }}
        INPUT_DRY_RUN: ${{ inputs.dry-run }}
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_SESSION: ${{ inputs.session }}
        INPUT_BRANCH: ${{ inputs.branch }}
        COMMENTER: ${{ github.event.comment.user.login }}
