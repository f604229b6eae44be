# Runs the checks of `hookward memory sync` on every push.
# Set the repository variable HOOKWARD_GIT to the git URL that you install Hookward from.
name: memory
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - name: Install Hookward
        env:
          HOOKWARD_GIT: ${{ vars.HOOKWARD_GIT }}
        run: cargo install --locked --git "${HOOKWARD_GIT:?set this repository variable}" hookward
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check the notes (3 is advice only)
        run: hookward memory check --committed || [ $? = 3 ]
