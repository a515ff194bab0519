# The GitHub App's manifest. `devloop setup` registers an App from it, and `devloop doctor` compares the App with it.
# GitHub doesn't read this file: editing it changes no App that is already registered.
name: DevLoop
description: An issue goes in, and a tested tag that runs comes out.
public: false

default_events:
  - issues # an issue is opened, edited, closed, reopened, transferred or deleted
  - issue_comment # feedback and commands
  - pull_request # DevLoop's pull request is merged or closed
  - pull_request_review # a review of it is feedback
  - push # people's own commits are merged and tested again
  - repository # a repository is renamed, transferred, deleted, or made public or private

# No `workflows`: without it, GitHub refuses a push by DevLoop that would change what your CI runs.
default_permissions:
  checks: write # the results of the tests, as check runs
  contents: write # push commits and tags, publish releases, read .github/devloop.yml
  issues: write # comments, labels, reactions and bug issues
  metadata: read # ask who has write access; every App has it
  pull_requests: write # open a pull request in a repository that has history
