name: kprof gate
description: Fail a change that makes a benchmark of kprof.toml slower, or use more memory
inputs:
  base:
    description: The revision to compare with. By default, what the pull request, merge group or push builds on.
    default: ''
  config:
    description: The file with the build and the benchmarks
    default: kprof.toml
  options:
    description: More options of `kprof gate`, such as --bisect
    default: ''
  artifact:
    description: The name under which the reports and the traces are kept
    default: kprof-gate
  archive:
    description: The path or URL of a release archive for the runner's processor. Without it kprof is built, and cached.
    default: ''
outputs:
  verdict:
    description: regression, inconclusive, improvement or unchanged; empty if there is none
    value: ${{ steps.gate.outputs.verdict }}
runs:
  using: composite
  steps:
    - id: source
      name: Identify kprof's source
      shell: bash
      env:
        KPROF_ARCHIVE: ${{ inputs.archive }}
      run: '"$GITHUB_ACTION_PATH/scripts/action" identify'
    - if: steps.source.outputs.key != ''
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/kprof-bin
        key: ${{ steps.source.outputs.key }}
    - if: steps.source.outputs.key != ''
      name: Install kprof
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" install'
    - if: inputs.archive != ''
      name: Unpack kprof
      shell: bash
      env:
        KPROF_ARCHIVE: ${{ inputs.archive }}
      run: '"$GITHUB_ACTION_PATH/scripts/action" unpack'
    - if: runner.environment == 'github-hosted'
      name: Allow sampling
      shell: bash
      run: sudo sysctl kernel.perf_event_paranoid=1 kernel.kptr_restrict=0 || true
    - id: gate
      name: Compare the revisions
      shell: bash
      env:
        KPROF_BASE: ${{ inputs.base }}
        KPROF_CONFIG: ${{ inputs.config }}
        KPROF_OPTIONS: ${{ inputs.options }}
      run: '"$GITHUB_ACTION_PATH/scripts/action" gate'
    - if: ${{ !cancelled() }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: kprof-gate/
        if-no-files-found: ignore
