name: migrate-thc
description: Report what keeps a PyTorch C++/CUDA extension from working on current PyTorch.

inputs:
  paths:
    description: Folders or files, one to a line.
    default: .
  changed-since:
    description: Report only what changed since this git ref. The checkout needs its history.
  baseline:
    description: A file of known findings, which are not reported.
  fail-on:
    description: Fail if a finding at or above this severity remains.
  select:
    description: Run only these rules, families or severities, separated by commas.
  ignore:
    description: Do not run these rules, families or severities.
  exclude:
    description: Leave out what matches these patterns, separated by commas.

outputs:
  report:
    description: The path of the report in Markdown. Empty if the tool could not make one.
    value: ${{ steps.check.outputs.report }}
  status:
    description: 0 if there is nothing to do, 1 if work remains, 2 after an error.
    value: ${{ steps.check.outputs.status }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # -I keeps a venv.py or pip.py of the repository under review from being run.
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/migrate-thc"
        "$RUNNER_TEMP/migrate-thc/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"

    - id: check
      shell: bash
      env:
        PATHS: ${{ inputs.paths }}
        CHANGED_SINCE: ${{ inputs.changed-since }}
        BASELINE: ${{ inputs.baseline }}
        FAIL_ON: ${{ inputs.fail-on }}
        SELECT: ${{ inputs.select }}
        IGNORE: ${{ inputs.ignore }}
        EXCLUDE: ${{ inputs.exclude }}
      run: |
        arguments=(
          ${CHANGED_SINCE:+"--changed-since=$CHANGED_SINCE"}
          ${BASELINE:+"--baseline=$BASELINE"}
          ${FAIL_ON:+"--fail-on=$FAIL_ON"}
          ${SELECT:+"--select=$SELECT"}
          ${IGNORE:+"--ignore=$IGNORE"}
          ${EXCLUDE:+"--exclude=$EXCLUDE"}
          --
        )
        while IFS= read -r path; do
          if [[ -n $path ]]; then arguments+=("$path"); fi
        done <<< "${PATHS//$'\r'/}"

        tool=$RUNNER_TEMP/migrate-thc/bin/migrate-thc
        folder=$(mktemp -d "$RUNNER_TEMP/report.XXXXXX")
        report=$folder/report.md
        status=0
        "$tool" --output-format=github "${arguments[@]}" 2> "$folder/stderr" || status=$?
        again=0
        "$tool" --output-format=markdown -o "$report" "${arguments[@]}" 2> "$folder/again" || again=$?
        if ((again > status)); then
          status=$again
          mv "$folder/again" "$folder/stderr"
        fi

        # Errors quote file names, which the runner must not take for commands.
        if [[ -s $folder/stderr ]]; then
          text=$(< "$folder/stderr")
          text=${text//\%/%25}
          text=${text//$'\r'/%0D}
          if ((status > 1)); then level=error; else level=notice; fi
          printf '::%s title=migrate-thc::%s\n' "$level" "${text//$'\n'/%0A}"
        fi
        if [[ -s $report ]]; then
          cat "$report" >> "$GITHUB_STEP_SUMMARY"
          echo "report=$report" >> "$GITHUB_OUTPUT"
        fi
        echo "status=$status" >> "$GITHUB_OUTPUT"
        exit "$status"
