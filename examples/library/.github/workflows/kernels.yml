name: kernels
on: [push, pull_request]

permissions:
  actions: read
  contents: read
  security-events: write

jobs:
  fuzz:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # a pull request is checked out as a merge, whose first parent is its base
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # Set the repository variable PULP_SIM to where pip finds pulp-sim, such as a git+https URL.
      - run: pip install "$PULP_SIM"
        env:
          PULP_SIM: ${{ vars.PULP_SIM }}
      - run: pulp-sim trust # lets pulp-sim.toml run ops.py
      # A pull request fails only if some case does worse than on its base.
      - if: github.event_name == 'pull_request'
        run: pulp-sim fuzz --seed "$GITHUB_RUN_NUMBER" --sarif pulp-sim.sarif --since HEAD^
      # A new seed each time searches further. The findings in known.json stay known.
      - if: github.event_name == 'push'
        run: pulp-sim fuzz --seed "$GITHUB_RUN_NUMBER" --sarif pulp-sim.sarif
      - uses: github/codeql-action/upload-sarif@v4
        if: always()
        with:
          sarif_file: pulp-sim.sarif
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: failing-cases
          path: .pulp-sim/
          include-hidden-files: true
