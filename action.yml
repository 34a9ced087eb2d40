name: memcore review
description: Comment on a pull request with the memories that apply to it, and filter a linter's report by your team's verdicts.
branding: { icon: message-square, color: blue }

inputs:
  token:
    description: The token that reads review comments and writes the comment.
    default: ${{ github.token }}
  base:
    description: The branch that the change is compared with, and that verdicts and rules are read from.
    default: ${{ github.base_ref || github.event.repository.default_branch }}
  verdicts:
    description: The verdicts file on the base branch. It need not exist.
    default: .review/verdicts.jsonl
  rules:
    description: Markdown or JSON Lines files of team rules on the base branch, or folders of them, one on each line.
    default: ""
  history:
    description: How many of the repository's newest review comments to import. 0 imports none.
    default: "1000"
  threads:
    description: For how many of those comments' pull requests, newest first, to also import resolutions and reactions.
    default: "20"
  budget:
    description: The maximum number of tokens in the notes. Empty means memcore's default.
    default: ""
  limit:
    description: The maximum number of memories for each changed file. Empty means memcore's default.
    default: ""
  comment:
    description: Whether to post the notes on the pull request.
    default: "true"
  report:
    description: A linter's report to filter, in SARIF, rdjson, rdjsonl or GitLab's code quality format.
    default: ""
  report-output:
    description: Where to write the filtered report. Empty means in place.
    default: ""
  drop:
    description: Whether to remove dismissed results from a SARIF log, instead of marking them as suppressed.
    default: "true"
  fail-on-findings:
    description: Whether to fail while the report has findings that are not dismissed.
    default: "false"
  store:
    description: The store's file, or a postgres:// URL. Empty means MEMCORE_DB, else a file that lasts as long as the job.
    default: ""
  model:
    description: The embedding model of a new store, or none. Empty means MEMCORE_MODEL, else memcore's default.
    default: ""
  cache:
    description: Whether to keep the build and the model in GitHub's cache.
    default: "true"
  working-directory:
    description: The folder of the checkout.
    default: .

outputs:
  has-notes:
    description: true if any memory applies to the change, else false.
    value: ${{ steps.review.outputs.has-notes }}
  notes:
    description: The path of the notes, a Markdown file that may be empty.
    value: ${{ steps.review.outputs.notes }}
  comment-url:
    description: The address of the comment, if there is one and it is up to date.
    value: ${{ steps.review.outputs.comment-url }}
  report:
    description: The path of the filtered report.
    value: ${{ steps.review.outputs.report }}
  findings:
    description: How many of the report's findings remain.
    value: ${{ steps.review.outputs.findings }}
  suppressed:
    description: How many of the report's findings a verdict dismissed.
    value: ${{ steps.review.outputs.suppressed }}
  regressions:
    description: How many of the report's findings were recorded as fixed.
    value: ${{ steps.review.outputs.regressions }}
  store:
    description: The path of the store. Empty for a store on a server.
    value: ${{ steps.review.outputs.store }}

# Values reach the scripts only through `env`, so that a shell never parses them.
runs:
  using: composite
  steps:
    - id: key
      if: inputs.cache == 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/cache-key.sh"
      env:
        INPUT_MODEL: ${{ inputs.model }}

    - id: restore
      if: inputs.cache == 'true'
      uses: actions/cache/restore@v4
      with:
        key: ${{ steps.key.outputs.key }}
        path: ${{ steps.key.outputs.path }}

    - id: install
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
      env:
        INPUT_STORE: ${{ inputs.store }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_CACHE: ${{ inputs.cache }}

    # Saved here, because actions/cache saves nothing at the end of a job that findings have failed.
    - id: save
      if: steps.install.outputs.cacheable == 'true' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        key: ${{ steps.key.outputs.key }}
        path: ${{ steps.key.outputs.path }}

    - id: review
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/action/review.sh"
      env:
        GH_TOKEN: ${{ inputs.token }}
        GH_ENTERPRISE_TOKEN: ${{ inputs.token }}
        IS_WORKFLOW_TOKEN: ${{ inputs.token == github.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_VERDICTS: ${{ inputs.verdicts }}
        INPUT_RULES: ${{ inputs.rules }}
        INPUT_HISTORY: ${{ inputs.history }}
        INPUT_THREADS: ${{ inputs.threads }}
        INPUT_BUDGET: ${{ inputs.budget }}
        INPUT_LIMIT: ${{ inputs.limit }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_REPORT: ${{ inputs.report }}
        INPUT_REPORT_OUTPUT: ${{ inputs.report-output }}
        INPUT_DROP: ${{ inputs.drop }}
        INPUT_FAIL_ON_FINDINGS: ${{ inputs.fail-on-findings }}
        INPUT_STORE: ${{ inputs.store }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_CACHE: ${{ inputs.cache }}
