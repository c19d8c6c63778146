# Save as .github/workflows/weakspot.yml, and set the variable WEAKSPOT_REPOSITORY to weakspot's git URL.
name: weakspot
on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read
  security-events: write

jobs:
  scan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # --since needs the history
      - run: cargo install --locked --git "$REPOSITORY" weakspot
        env:
          REPOSITORY: ${{ vars.WEAKSPOT_REPOSITORY }}
      # Code scanning gets every finding. Status 1 is findings; 2 is a failed scan.
      - run: weakspot scan --report sarif=weakspot.sarif || [ $? -eq 1 ]
      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: weakspot.sarif
      - name: Fail on the flaws that the pull request brings in
        if: github.event_name == 'pull_request'
        run: weakspot scan --since "origin/$GITHUB_BASE_REF"
